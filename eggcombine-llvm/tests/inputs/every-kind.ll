; Each kind of instruction, constant and symbol, with an operand that folds.
%pair = type { i32, ptr }
%"packed one" = type <{ i8, %pair }>
%hidden = type opaque

@table = private unnamed_addr constant [3 x i16] [i16 1, i16 -2, i16 3]
@text = internal constant [4 x i8] c"a\22\00\FF"
@"a long name, with signs in it, that is only numbered" = constant %"packed one" <{ i8 7, %pair { i32 9, ptr @table } }>
@replaceable = weak constant i32 4
@counter = thread_local global i32 5
@0 = addrspace(1) global i64 0
@outside = external global %hidden
@maybe = extern_weak global i8
@other_name = alias i32, ptr @counter
@chosen = ifunc void (), ptr @choose
@callees = constant [1 x ptr] [ptr @pure]

declare void @use(...)
declare i32 @pure(i32) memory(none) nounwind willreturn
declare fastcc void @by_value(ptr byval(%pair), i32 signext)
declare i32 @personality(...)

define ptr @choose() {
  ret ptr null
}

define void @symbols() {
  %a = load i16, ptr getelementptr inbounds (i16, ptr @table, i64 1)
  %b = load i8, ptr getelementptr (i8, ptr @text, i64 1)
  %at = getelementptr %"packed one", ptr @"a long name, with signs in it, that is only numbered", i64 0, i32 1, i32 1
  %inner = load ptr, ptr %at
  %c = load i16, ptr %inner
  %d = load i32, ptr @replaceable
  %e = load i32, ptr @other_name
  %f = icmp eq ptr @maybe, null
  %g = icmp eq ptr @counter, null
  %callee = load ptr, ptr @callees
  %h = call i32 %callee(i32 1)
  call void (...) @use(i16 %a, i8 %b, i16 %c, i32 %d, i32 %e, i1 %f, i1 %g, i32 %h, ptr addrspace(1) @0, ptr @outside)
  call void @chosen()
  ret void
}

define void @constants(i1 %c, i256 %wide, <2 x float> %lanes) {
  %a = select i1 true, i64 sub (i64 ptrtoint (ptr @table to i64), i64 ptrtoint (ptr @text to i64)), i64 0
  %b = select i1 true, ptr dso_local_equivalent @choose, ptr null
  %d = extractvalue { %pair, x86_fp80 } { %pair { i32 1, ptr @text }, x86_fp80 0xK3FFF8000000000000000 }, 0
  %e = add i256 %wide, 57896044618658097711785492504343953926634992332820282019728792003956564819
  %f = fmul <2 x float> %lanes, <float 1.0, float 1.0>
  %g = shufflevector <2 x float> %f, <2 x float> <float 0x7FF8000020000000, float poison>, <2 x i32> <i32 2, i32 0>
  %h = select i1 false, ptr null, ptr getelementptr inbounds inrange(0, 8) (i8, ptr @callees, i64 0)
  call void (...) @use(i64 %a, ptr %b, %pair %d, i256 %e, <2 x float> %g, ptr %h)
  ret void
}

define %pair @memory(ptr %p, i32 %x, ptr %list, <vscale x 2 x i32> %long) {
  %same = add i32 %x, 0
  %here = getelementptr i8, ptr %p, i64 0
  %slot = alloca %pair, i32 %same, align 16
  store atomic volatile i32 %same, ptr %here syncscope("one") release, align 4, !custom !0
  %a = load atomic i32, ptr %here acquire, align 4, !range !1
  fence syncscope("singlethread") seq_cst
  %b = atomicrmw volatile umax ptr %here, i32 %same monotonic
  %c = cmpxchg weak ptr %here, i32 %same, i32 %a acq_rel acquire
  %d = va_arg ptr %here, double
  %e = insertelement <vscale x 2 x i32> %long, i32 %same, i32 0
  %f = call i32 asm sideeffect "add $1, $0", "=r,r"(i32 %same)
  call fastcc void @by_value(ptr byval(%pair) %slot, i32 signext %same) [ "deopt"(i32 %same, ptr %here) ]
  call void (...) @use(i32 %b, { i32, i1 } %c, double %d, <vscale x 2 x i32> %e, i32 %f)
  %r = insertvalue %pair poison, i32 %same, 0
  ret %pair %r
}

define i1 @immediates(float %x, float %y) {
  %a = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  %b = call i1 @llvm.is.fpclass.f32(float %x, i32 264)
  %c = or i1 %a, %b
  %d = fcmp nnan olt float 2.0, %y
  %r = and i1 %c, %d
  ret i1 %r
}

define i1 @constrained(float %x, float %y) strictfp {
  %c = call i1 @llvm.experimental.constrained.fcmp.f32(float %x, float %y, metadata !"olt", metadata !"fpexcept.strict") strictfp
  %r = xor i1 %c, true
  ret i1 %r
}

define %pair @blocks(i32 %x, i1 %c, %pair %first, %pair %second) {
entry:
  %moved = add i32 %x, 3
  switch i32 %moved, label %jump [ i32 4, label %left
                                   i32 9, label %right ]
jump:
  %target = select i1 %c, ptr blockaddress(@blocks, %left), ptr blockaddress(@blocks, %right)
  indirectbr ptr %target, [label %left, label %right]
left:
  br i1 true, label %join, label %named
right:
  %not = xor i1 %c, true
  br i1 %not, label %join, label %left
named:
  call void (...) @use(ptr blockaddress(@blocks, %named))
  br label %join
lost:
  %self = add i32 %self, 1
  br label %join
join:
  %r = phi %pair [ %first, %left ], [ %second, %right ], [ zeroinitializer, %named ], [ poison, %lost ]
  %next = phi ptr [ blockaddress(@blocks, %named), %left ], [ null, %right ], [ null, %named ], [ null, %lost ]
  call void (...) @use(ptr %next)
  ret %pair %r
}

define void @unwinding(i32 %x) personality ptr @personality {
  %same = or i32 %x, 0
  invoke void (...) @use(i32 %same) to label %jump unwind label %pad
jump:
  callbr void asm "", "r,!i"(i32 %same) to label %done [label %done]
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @table filter [1 x ptr] [ptr @text]
  resume { ptr, i32 } %caught
done:
  ret void
}

define void @funclets(i32 %x) personality ptr @personality {
  %same = xor i32 %x, 0
  invoke void (...) @use() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 %same]
  call void (...) @use(i32 %same) [ "funclet"(token %catch) ]
  catchret from %catch to label %done
cleanup:
  %clean = cleanuppad within none [i32 %same]
  cleanupret from %clean unwind to caller
done:
  ret void
}

define i32 @scopes(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !5)
  call void @llvm.experimental.noalias.scope.decl(metadata !6)
  store i32 1, ptr %p, !alias.scope !5
  %r = load i32, ptr %q, !noalias !7
  ret i32 %r
}

!0 = distinct !{!0, !"kept"}
!1 = !{i32 0, i32 10}
!2 = distinct !{!2}
!3 = distinct !{!3, !2}
!4 = distinct !{!4, !2}
!5 = !{!3}
!6 = !{!4}
!7 = !{!3, !4}
