; Kernels that together use every group of AMDGPU instructions.

define amdgpu_kernel void @four_lanes(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %next = getelementptr <4 x float>, ptr addrspace(1) %in, i64 1
  %a = load <4 x float>, ptr addrspace(1) %in
  %b = load <4 x float>, ptr addrspace(1) %next
  %r = fsub <4 x float> %a, %b
  store <4 x float> %r, ptr addrspace(1) %out, align 1
  ret void
}

define amdgpu_kernel void @modifiers(ptr addrspace(1) %out, float %a) {
  %size = call float @llvm.fabs.f32(float %a)
  %negative = fneg float %size
  %r = fmul float %negative, 4.0
  store float %r, ptr addrspace(1) %out, align 1
  ret void
}

define amdgpu_kernel void @adds_nothing(ptr addrspace(1) %out, float %a) {
  %r = fadd nsz float %a, 0.0
  store float %r, ptr addrspace(1) %out, align 1
  ret void
}

define amdgpu_kernel void @many_arguments(ptr addrspace(1) %out, i8 %a, i16 %b, <3 x i8> %c, <8 x i32> %unused, <8 x i32> %d, i64 %e, i1 %f) {
  %r = shufflevector <8 x i32> %d, <8 x i32> poison, <8 x i32> <i32 7, i32 7, i32 0, i32 1, i32 2, i32 6, i32 0, i32 5>
  %lane = extractelement <3 x i8> %c, i32 2
  %byte = add i8 %a, %lane
  %half = ashr i16 %b, 3
  %long = select i1 %f, i64 %e, i64 -5000000000
  store <8 x i32> %r, ptr addrspace(1) %out, align 1
  %at32 = getelementptr i8, ptr addrspace(1) %out, i64 32
  store i8 %byte, ptr addrspace(1) %at32, align 1
  %at33 = getelementptr i8, ptr addrspace(1) %out, i64 33
  store i16 %half, ptr addrspace(1) %at33, align 1
  %at35 = getelementptr i8, ptr addrspace(1) %out, i64 35
  store i64 %long, ptr addrspace(1) %at35, align 1
  ret void
}

define amdgpu_kernel void @indexed(ptr addrspace(1) %out, ptr addrspace(1) %in, float %scale, i32 %size) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %row = call i32 @llvm.amdgcn.workitem.id.z()
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  %first = shl i32 %group, 6
  %index = add i32 %first, %item
  %from = getelementptr float, ptr addrspace(1) %in, i32 %index
  %x = load float, ptr addrspace(1) %from
  %offset = zext i32 %row to i64
  %to = getelementptr i8, ptr addrspace(1) %out, i64 %offset
  %y = call float @llvm.fma.f32(float %x, float %scale, float 1.0)
  store float %y, ptr addrspace(1) %to, align 1
  %far = getelementptr i8, ptr addrspace(1) %from, i64 -100000
  store i32 %size, ptr addrspace(1) %far
  ret void
}

define amdgpu_kernel void @reads_what_it_wrote(ptr addrspace(1) %out, i32 %a) {
  %second = getelementptr i32, ptr addrspace(1) %out, i64 1
  %old = load <2 x i32>, ptr addrspace(1) %out
  store i32 %a, ptr addrspace(1) %second
  %byte = getelementptr i8, ptr addrspace(1) %out, i64 3
  %new = load i32, ptr addrspace(1) %byte, align 1
  store i32 %new, ptr addrspace(1) %out
  %third = getelementptr i32, ptr addrspace(1) %out, i64 2
  %swapped = shufflevector <2 x i32> %old, <2 x i32> poison, <4 x i32> <i32 1, i32 0, i32 0, i32 1>
  store <4 x i32> %swapped, ptr addrspace(1) %third, align 4
  ret void
}

define amdgpu_kernel void @integers_i8(ptr addrspace(1) %out, ptr addrspace(1) %in, i8 %b, i8 %c) {
  %a = load i8, ptr addrspace(1) %in
  %amount = and i8 %b, 7
  %sum = add i8 %a, %b
  %less = icmp slt i8 %a, %b
  %below = icmp ult i8 %a, 9
  %both = and i1 %less, %below
  %r0 = sub i8 %sum, %c
  %r1 = mul i8 %a, %c
  %r2 = xor i8 %b, %c
  %r3 = shl i8 %a, %amount
  %r4 = lshr i8 %a, %amount
  %r5 = ashr i8 %sum, %amount
  %r6 = select i1 %both, i8 %a, i8 %c
  %r7 = call i8 @llvm.umin.i8(i8 %a, i8 %c)
  %r8 = call i8 @llvm.abs.i8(i8 %a, i1 false)
  %r9 = udiv i8 %a, 10
  %wide = sext i8 %a to i64
  store i8 %r0, ptr addrspace(1) %out, align 1
  %at1 = getelementptr i8, ptr addrspace(1) %out, i64 1
  store i8 %r1, ptr addrspace(1) %at1, align 1
  %at2 = getelementptr i8, ptr addrspace(1) %out, i64 2
  store i8 %r2, ptr addrspace(1) %at2, align 1
  %at3 = getelementptr i8, ptr addrspace(1) %out, i64 3
  store i8 %r3, ptr addrspace(1) %at3, align 1
  %at4 = getelementptr i8, ptr addrspace(1) %out, i64 4
  store i8 %r4, ptr addrspace(1) %at4, align 1
  %at5 = getelementptr i8, ptr addrspace(1) %out, i64 5
  store i8 %r5, ptr addrspace(1) %at5, align 1
  %at6 = getelementptr i8, ptr addrspace(1) %out, i64 6
  store i8 %r6, ptr addrspace(1) %at6, align 1
  %at7 = getelementptr i8, ptr addrspace(1) %out, i64 7
  store i8 %r7, ptr addrspace(1) %at7, align 1
  %at8 = getelementptr i8, ptr addrspace(1) %out, i64 8
  store i8 %r8, ptr addrspace(1) %at8, align 1
  %at9 = getelementptr i8, ptr addrspace(1) %out, i64 9
  store i8 %r9, ptr addrspace(1) %at9, align 1
  %at10 = getelementptr i8, ptr addrspace(1) %out, i64 10
  store i64 %wide, ptr addrspace(1) %at10, align 1
  ret void
}

define amdgpu_kernel void @integers_i32(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %b, i32 %c) {
  %a = load i32, ptr addrspace(1) %in
  %amount = and i32 %b, 7
  %sum = add i32 %a, %b
  %less = icmp slt i32 %a, %b
  %below = icmp ult i32 %a, 9
  %both = and i1 %less, %below
  %r0 = sub i32 %sum, %c
  %r1 = mul i32 %a, %c
  %r2 = xor i32 %b, %c
  %r3 = shl i32 %a, %amount
  %r4 = lshr i32 %a, %amount
  %r5 = ashr i32 %sum, %amount
  %r6 = select i1 %both, i32 %a, i32 %c
  %r7 = call i32 @llvm.umin.i32(i32 %a, i32 %c)
  %r8 = call i32 @llvm.abs.i32(i32 %a, i1 false)
  %r9 = sdiv i32 %a, 7
  %r10 = urem i32 %a, 1000
  %r11 = call i32 @llvm.ctpop.i32(i32 %a)
  %r12 = call i32 @llvm.ctlz.i32(i32 %a, i1 false)
  %r13 = call i32 @llvm.cttz.i32(i32 %a, i1 false)
  %r14 = call i32 @llvm.bitreverse.i32(i32 %a)
  %r15 = call i32 @llvm.bswap.i32(i32 %a)
  %r16 = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 5)
  %r17 = call i32 @llvm.fshr.i32(i32 %a, i32 %b, i32 %c)
  %r18 = call i32 @llvm.usub.sat.i32(i32 %a, i32 %b)
  %r19 = call i32 @llvm.smax.i32(i32 %a, i32 -3)
  %wide = sext i32 %a to i64
  store i32 %r0, ptr addrspace(1) %out, align 1
  %at4 = getelementptr i8, ptr addrspace(1) %out, i64 4
  store i32 %r1, ptr addrspace(1) %at4, align 1
  %at8 = getelementptr i8, ptr addrspace(1) %out, i64 8
  store i32 %r2, ptr addrspace(1) %at8, align 1
  %at12 = getelementptr i8, ptr addrspace(1) %out, i64 12
  store i32 %r3, ptr addrspace(1) %at12, align 1
  %at16 = getelementptr i8, ptr addrspace(1) %out, i64 16
  store i32 %r4, ptr addrspace(1) %at16, align 1
  %at20 = getelementptr i8, ptr addrspace(1) %out, i64 20
  store i32 %r5, ptr addrspace(1) %at20, align 1
  %at24 = getelementptr i8, ptr addrspace(1) %out, i64 24
  store i32 %r6, ptr addrspace(1) %at24, align 1
  %at28 = getelementptr i8, ptr addrspace(1) %out, i64 28
  store i32 %r7, ptr addrspace(1) %at28, align 1
  %at32 = getelementptr i8, ptr addrspace(1) %out, i64 32
  store i32 %r8, ptr addrspace(1) %at32, align 1
  %at36 = getelementptr i8, ptr addrspace(1) %out, i64 36
  store i32 %r9, ptr addrspace(1) %at36, align 1
  %at40 = getelementptr i8, ptr addrspace(1) %out, i64 40
  store i32 %r10, ptr addrspace(1) %at40, align 1
  %at44 = getelementptr i8, ptr addrspace(1) %out, i64 44
  store i32 %r11, ptr addrspace(1) %at44, align 1
  %at48 = getelementptr i8, ptr addrspace(1) %out, i64 48
  store i32 %r12, ptr addrspace(1) %at48, align 1
  %at52 = getelementptr i8, ptr addrspace(1) %out, i64 52
  store i32 %r13, ptr addrspace(1) %at52, align 1
  %at56 = getelementptr i8, ptr addrspace(1) %out, i64 56
  store i32 %r14, ptr addrspace(1) %at56, align 1
  %at60 = getelementptr i8, ptr addrspace(1) %out, i64 60
  store i32 %r15, ptr addrspace(1) %at60, align 1
  %at64 = getelementptr i8, ptr addrspace(1) %out, i64 64
  store i32 %r16, ptr addrspace(1) %at64, align 1
  %at68 = getelementptr i8, ptr addrspace(1) %out, i64 68
  store i32 %r17, ptr addrspace(1) %at68, align 1
  %at72 = getelementptr i8, ptr addrspace(1) %out, i64 72
  store i32 %r18, ptr addrspace(1) %at72, align 1
  %at76 = getelementptr i8, ptr addrspace(1) %out, i64 76
  store i32 %r19, ptr addrspace(1) %at76, align 1
  %at80 = getelementptr i8, ptr addrspace(1) %out, i64 80
  store i64 %wide, ptr addrspace(1) %at80, align 1
  ret void
}

define amdgpu_kernel void @integers_i40(ptr addrspace(1) %out, ptr addrspace(1) %in, i40 %b, i40 %c) {
  %a = load i40, ptr addrspace(1) %in
  %amount = and i40 %b, 7
  %sum = add i40 %a, %b
  %less = icmp slt i40 %a, %b
  %below = icmp ult i40 %a, 9
  %both = and i1 %less, %below
  %r0 = sub i40 %sum, %c
  %r1 = mul i40 %a, %c
  %r2 = xor i40 %b, %c
  %r3 = shl i40 %a, %amount
  %r4 = lshr i40 %a, %amount
  %r5 = ashr i40 %sum, %amount
  %r6 = select i1 %both, i40 %a, i40 %c
  %r7 = call i40 @llvm.umin.i40(i40 %a, i40 %c)
  %r8 = call i40 @llvm.abs.i40(i40 %a, i1 false)
  %wide = sext i40 %a to i64
  store i40 %r0, ptr addrspace(1) %out, align 1
  %at32 = getelementptr i8, ptr addrspace(1) %out, i64 32
  store i40 %r1, ptr addrspace(1) %at32, align 1
  %at64 = getelementptr i8, ptr addrspace(1) %out, i64 64
  store i40 %r2, ptr addrspace(1) %at64, align 1
  %at96 = getelementptr i8, ptr addrspace(1) %out, i64 96
  store i40 %r3, ptr addrspace(1) %at96, align 1
  %at128 = getelementptr i8, ptr addrspace(1) %out, i64 128
  store i40 %r4, ptr addrspace(1) %at128, align 1
  %at160 = getelementptr i8, ptr addrspace(1) %out, i64 160
  store i40 %r5, ptr addrspace(1) %at160, align 1
  %at192 = getelementptr i8, ptr addrspace(1) %out, i64 192
  store i40 %r6, ptr addrspace(1) %at192, align 1
  %at224 = getelementptr i8, ptr addrspace(1) %out, i64 224
  store i40 %r7, ptr addrspace(1) %at224, align 1
  %at256 = getelementptr i8, ptr addrspace(1) %out, i64 256
  store i40 %r8, ptr addrspace(1) %at256, align 1
  %at288 = getelementptr i8, ptr addrspace(1) %out, i64 288
  store i64 %wide, ptr addrspace(1) %at288, align 1
  ret void
}

define amdgpu_kernel void @integers_i64(ptr addrspace(1) %out, ptr addrspace(1) %in, i64 %b, i64 %c) {
  %a = load i64, ptr addrspace(1) %in
  %amount = and i64 %b, 7
  %sum = add i64 %a, %b
  %less = icmp slt i64 %a, %b
  %below = icmp ult i64 %a, 9
  %both = and i1 %less, %below
  %r0 = sub i64 %sum, %c
  %r1 = mul i64 %a, %c
  %r2 = xor i64 %b, %c
  %r3 = shl i64 %a, %amount
  %r4 = lshr i64 %a, %amount
  %r5 = ashr i64 %sum, %amount
  %r6 = select i1 %both, i64 %a, i64 %c
  %r7 = call i64 @llvm.umin.i64(i64 %a, i64 %c)
  %r8 = call i64 @llvm.abs.i64(i64 %a, i1 false)
  %r9 = add i64 %a, -77777
  %r10 = add i64 %b, %c
  %r11 = call i64 @llvm.ctpop.i64(i64 %a)
  %low = trunc i64 %sum to i32
  store i64 %r0, ptr addrspace(1) %out, align 1
  %at8 = getelementptr i8, ptr addrspace(1) %out, i64 8
  store i64 %r1, ptr addrspace(1) %at8, align 1
  %at16 = getelementptr i8, ptr addrspace(1) %out, i64 16
  store i64 %r2, ptr addrspace(1) %at16, align 1
  %at24 = getelementptr i8, ptr addrspace(1) %out, i64 24
  store i64 %r3, ptr addrspace(1) %at24, align 1
  %at32 = getelementptr i8, ptr addrspace(1) %out, i64 32
  store i64 %r4, ptr addrspace(1) %at32, align 1
  %at40 = getelementptr i8, ptr addrspace(1) %out, i64 40
  store i64 %r5, ptr addrspace(1) %at40, align 1
  %at48 = getelementptr i8, ptr addrspace(1) %out, i64 48
  store i64 %r6, ptr addrspace(1) %at48, align 1
  %at56 = getelementptr i8, ptr addrspace(1) %out, i64 56
  store i64 %r7, ptr addrspace(1) %at56, align 1
  %at64 = getelementptr i8, ptr addrspace(1) %out, i64 64
  store i64 %r8, ptr addrspace(1) %at64, align 1
  %at72 = getelementptr i8, ptr addrspace(1) %out, i64 72
  store i64 %r9, ptr addrspace(1) %at72, align 1
  %at80 = getelementptr i8, ptr addrspace(1) %out, i64 80
  store i64 %r10, ptr addrspace(1) %at80, align 1
  %at88 = getelementptr i8, ptr addrspace(1) %out, i64 88
  store i64 %r11, ptr addrspace(1) %at88, align 1
  %at96 = getelementptr i8, ptr addrspace(1) %out, i64 96
  store i32 %low, ptr addrspace(1) %at96, align 1
  ret void
}

define amdgpu_kernel void @floats_f32(ptr addrspace(1) %out, ptr addrspace(1) %in, float %b, i32 %n) {
  %a = load float, ptr addrspace(1) %in
  %negated = fneg float %a
  %size = call float @llvm.fabs.f32(float %b)
  %divisor = fadd float %size, 0.5
  %less = fcmp ult float %a, %size
  %sum = fadd float %a, 100.0
  %difference = fsub float %a, %b
  %product = fmul float %negated, %size
  %quotient = fdiv float %a, %divisor
  %least = call float @llvm.minnum.f32(float %a, float %divisor)
  %floor = call float @llvm.floor.f32(float %negated)
  %signed = call float @llvm.copysign.f32(float %a, float %b)
  %chosen = select i1 %less, float %negated, float %b
  %converted = sitofp i32 %n to float
  %wide = fpext float %a to double
  %whole = fptosi float %a to i32
  store float %sum, ptr addrspace(1) %out, align 1
  %at4 = getelementptr i8, ptr addrspace(1) %out, i64 4
  store float %difference, ptr addrspace(1) %at4, align 1
  %at8 = getelementptr i8, ptr addrspace(1) %out, i64 8
  store float %product, ptr addrspace(1) %at8, align 1
  %at12 = getelementptr i8, ptr addrspace(1) %out, i64 12
  store float %quotient, ptr addrspace(1) %at12, align 1
  %at16 = getelementptr i8, ptr addrspace(1) %out, i64 16
  store float %least, ptr addrspace(1) %at16, align 1
  %at20 = getelementptr i8, ptr addrspace(1) %out, i64 20
  store float %floor, ptr addrspace(1) %at20, align 1
  %at24 = getelementptr i8, ptr addrspace(1) %out, i64 24
  store float %signed, ptr addrspace(1) %at24, align 1
  %at28 = getelementptr i8, ptr addrspace(1) %out, i64 28
  store float %chosen, ptr addrspace(1) %at28, align 1
  %at32 = getelementptr i8, ptr addrspace(1) %out, i64 32
  store float %converted, ptr addrspace(1) %at32, align 1
  %at36 = getelementptr i8, ptr addrspace(1) %out, i64 36
  store double %wide, ptr addrspace(1) %at36, align 1
  %at44 = getelementptr i8, ptr addrspace(1) %out, i64 44
  store i32 %whole, ptr addrspace(1) %at44, align 1
  ret void
}

define amdgpu_kernel void @floats_f64(ptr addrspace(1) %out, ptr addrspace(1) %in, double %b, i32 %n) {
  %a = load double, ptr addrspace(1) %in
  %negated = fneg double %a
  %size = call double @llvm.fabs.f64(double %b)
  %divisor = fadd double %size, 0.5
  %less = fcmp ult double %a, %size
  %sum = fadd double %a, 100.0
  %difference = fsub double %a, %b
  %product = fmul double %negated, %size
  %quotient = fdiv double %a, %divisor
  %least = call double @llvm.minnum.f64(double %a, double %divisor)
  %floor = call double @llvm.floor.f64(double %negated)
  %signed = call double @llvm.copysign.f64(double %a, double %b)
  %chosen = select i1 %less, double %negated, double %b
  %converted = sitofp i32 %n to double
  %narrow = fptrunc double %a to float
  store double %sum, ptr addrspace(1) %out, align 1
  %at8 = getelementptr i8, ptr addrspace(1) %out, i64 8
  store double %difference, ptr addrspace(1) %at8, align 1
  %at16 = getelementptr i8, ptr addrspace(1) %out, i64 16
  store double %product, ptr addrspace(1) %at16, align 1
  %at24 = getelementptr i8, ptr addrspace(1) %out, i64 24
  store double %quotient, ptr addrspace(1) %at24, align 1
  %at32 = getelementptr i8, ptr addrspace(1) %out, i64 32
  store double %least, ptr addrspace(1) %at32, align 1
  %at40 = getelementptr i8, ptr addrspace(1) %out, i64 40
  store double %floor, ptr addrspace(1) %at40, align 1
  %at48 = getelementptr i8, ptr addrspace(1) %out, i64 48
  store double %signed, ptr addrspace(1) %at48, align 1
  %at56 = getelementptr i8, ptr addrspace(1) %out, i64 56
  store double %chosen, ptr addrspace(1) %at56, align 1
  %at64 = getelementptr i8, ptr addrspace(1) %out, i64 64
  store double %converted, ptr addrspace(1) %at64, align 1
  %at72 = getelementptr i8, ptr addrspace(1) %out, i64 72
  store float %narrow, ptr addrspace(1) %at72, align 1
  ret void
}
