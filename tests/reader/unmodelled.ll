; What the optimiser does not model. Each `%same` is folded away, so the instructions that use it are printed anew.
source_filename = "a; \22b\22 }.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "# a } and a ; in a string"

%outer = type { i8, %"inner type", [2 x i16] }
%"inner type" = type <{ i8, i32 }>
%hidden = type opaque
$group = comdat any

@text = private unnamed_addr constant [5 x i8] c"a;}\22\00", align 1
@table = constant [2 x ptr] [ptr @text, ptr getelementptr inbounds (i8, ptr @text, i64 2)], section "tables"
@nested = constant %outer { i8 1, %"inner type" <{ i8 2, i32 772 }>, [2 x i16] [i16 5, i16 undef] }
@wide = global x86_fp80 0xK3FFF8000000000000000, comdat($group), align 16
@per_thread = external thread_local(initialexec) global i32
@other_name = weak alias i8, ptr @text
@"gr\C3\BC\C3\9Fe" = global i64 sub (i64 ptrtoint (ptr @wide to i64), i64 ptrtoint (ptr @text to i64))

declare i32 @personality(...)
declare void @may_throw(i32)
declare i32 @print(ptr, ...)

define i32 @exceptions(i32 %x) personality ptr @personality {
  %same = add i32 %x, 0
  invoke void @may_throw(i32 %same) [ "deopt"(i32 %same) ]
          to label %fine unwind label %caught
fine:
  %printed = tail call i32 (ptr, ...) @print(ptr noundef nonnull @text, i32 signext %same) #0
  ret i32 %printed
caught:
  %exception = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %exception
}

define void @funclets(i32 %x) personality ptr @personality {
  %same = add i32 %x, 0
  invoke void @may_throw(i32 %same) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %first, label %second] unwind label %cleanup
first:
  %pad = catchpad within %switch [ptr null, i32 %same]
  catchret from %pad to label %done
second:
  %other = catchpad within %switch []
  call void @may_throw(i32 %same) [ "funclet"(token %other) ]
  catchret from %other to label %done
cleanup:
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind to caller
done:
  ret void
}

define i32 @atomics(ptr %p, i32 %x) {
  %same = add i32 %x, 0
  %slot = alloca i32, i32 %same, align 8
  %old = atomicrmw volatile umax ptr %p, i32 %same syncscope("agent") acq_rel, align 4
  %pair = cmpxchg weak ptr %slot, i32 %old, i32 %same seq_cst monotonic, align 4
  fence syncscope("singlethread") release
  store atomic i32 %same, ptr %p syncscope("agent") release, align 4
  %next = va_arg ptr %p, i32
  %loaded = load volatile i32, ptr %p, align 4, !range !7
  ret i32 %loaded
}

define i32 @jumps(i32 %x, ptr %where) {
  %same = add i32 %x, 0
  %out = callbr i32 asm sideeffect "# { ; $0", "=r,r,!i"(i32 %same) to label %next [label %there]
next:
  store ptr blockaddress(@jumps, %there), ptr %where
  indirectbr ptr %where, [label %there]
there:
  ret i32 %out
}

define <vscale x 4 x i32> @odd_types(i32 %x, x86_fp80 %f, ptr addrspace(270) %p, <2 x ptr> %ps) {
  %same = add i32 %x, 0
  %huge = zext i32 %same to i256
  %less = icmp ult i256 %huge, 57896044618658097711785492504343953926634992332820282019728792003956564819968
  %long = sitofp i32 %same to x86_fp80
  %rest = frem nnan x86_fp80 %long, %f
  %flat = addrspacecast ptr addrspace(270) %p to ptr
  %each = getelementptr %outer, <2 x ptr> %ps, i32 %same, i32 2, <2 x i64> <i64 0, i64 1>
  %size = call i256 @llvm.abs.i256(i256 %huge, i1 false)
  call i32 (ptr, ...) @print(ptr %flat, i1 %less, x86_fp80 %rest, <2 x ptr> %each, i256 %size)
  %lane = insertelement <vscale x 4 x i32> poison, i32 %same, i64 0
  %all = shufflevector <vscale x 4 x i32> %lane, <vscale x 4 x i32> poison, <vscale x 4 x i32> zeroinitializer
  ret <vscale x 4 x i32> %all
}

define i32 @debugged(i32 %x, i32 %y) !dbg !3 {
  %same = add i32 %x, 0, !dbg !6
    #dbg_value(i32 %same, !5, !DIExpression(), !6)
    #dbg_value(!DIArgList(i32 %y, i32 %same), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
  %twice = mul i32 %y, %same, !dbg !6
  %product = mul i32 %twice, %twice, !dbg !6
  ret i32 %product, !dbg !6
  uselistorder i32 %twice, { 1, 0 }
}

attributes #0 = { nounwind memory(read, argmem: readwrite) "key"="a } value" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a = b.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "debugged", scope: !1, file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3)
!6 = !DILocation(line: 1, scope: !3)
!7 = !{i32 0, i32 2,
       i32 5, i32 9}
