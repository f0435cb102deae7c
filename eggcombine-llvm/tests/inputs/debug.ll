define i32 @f(i32 %x, i32 %y, ptr %p) !dbg !3 {
  %unused = add i32 %x, 5, !dbg !10
  %twice = shl i32 %unused, 1, !dbg !10
    #dbg_value(i32 %twice, !6, !DIExpression(), !10)
  %both = and i32 %x, %y, !dbg !10
  %either = or i32 %x, %y, !dbg !10
  %sum = add i32 %both, %either, !dbg !11
    #dbg_value(i32 %sum, !7, !DIExpression(), !11)
  store i32 %sum, ptr %p, !dbg !11
  %same = xor i32 %sum, 0, !dbg !11
    #dbg_value(i32 %same, !8, !DIExpression(), !11)
  ret i32 %same, !dbg !11
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "sum.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "twice", scope: !3, type: !5)
!7 = !DILocalVariable(name: "sum", scope: !3, type: !5)
!8 = !DILocalVariable(name: "same", scope: !3, type: !5)
!10 = !DILocation(line: 2, column: 3, scope: !3)
!11 = !DILocation(line: 7, column: 12, scope: !3)
