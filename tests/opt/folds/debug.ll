; `y` is described as `x + 1` once its instruction is gone.
define i32 @a_removed_value_is_still_described(i32 %x) !dbg !3 {
  %y = add i32 %x, 1, !dbg !6
    #dbg_value(i32 %y, !5, !DIExpression(), !6)
  %z = add i32 %y, 2, !dbg !6
  ret i32 %z, !dbg !6
}

define i32 @a_value_of_two_operands_is_too(i32 %x, i32 %w) !dbg !7 {
  %y = xor i32 %x, %w, !dbg !9
    #dbg_value(i32 %y, !8, !DIExpression(), !9)
  %z = xor i32 %y, %w, !dbg !9
  ret i32 %z, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DILocalVariable(name: "y", scope: !3, type: !4)
!6 = !DILocation(line: 1, scope: !3)
!7 = distinct !DISubprogram(name: "g", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!8 = !DILocalVariable(name: "y", scope: !7, type: !4)
!9 = !DILocation(line: 2, scope: !7)
