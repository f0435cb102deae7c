define i32 @scan(ptr %state, ptr %text, i32 %length) {
entry:
  %count.at = getelementptr inbounds { i32, i32, i16 }, ptr %state, i32 0, i32 0
  %limit.at = getelementptr inbounds { i32, i32, i16 }, ptr %state, i32 0, i32 1
  %flags.at = getelementptr inbounds { i32, i32, i16 }, ptr %state, i32 0, i32 2
  br label %test

test:
  %i = phi i32 [ 0, %entry ], [ %next, %step ]
  %hash = phi i32 [ 1001, %entry ], [ %mixed, %step ]
  %more = icmp slt i32 %i, %length
  br i1 %more, label %body, label %done

body:
  %index = sext i32 %i to i64
  %byte.at = getelementptr inbounds i8, ptr %text, i64 %index
  %byte = load i8, ptr %byte.at
  %wide = zext i8 %byte to i32
  %high = shl i32 %hash, 5
  %low = lshr i32 %hash, 27
  %turned = or i32 %high, %low
  %mixed = xor i32 %turned, %wide
  %is.marker = icmp eq i32 %wide, 42
  %as.int = zext i1 %is.marker to i32
  %found = icmp ne i32 %as.int, 0
  br i1 %found, label %marker, label %step

marker:
  %flags = load i16, ptr %flags.at
  %flags.wide = zext i16 %flags to i32
  %flags.set = or i32 %flags.wide, 42
  %flags.new = trunc i32 %flags.set to i16
  store i16 %flags.new, ptr %flags.at
  %count = load i32, ptr %count.at
  %limit = load i32, ptr %limit.at
  %room = sub nsw i32 %limit, 1001
  %fits = icmp sle i32 %count, %room
  %least = select i1 %fits, i32 %count, i32 %room
  call void @emit(ptr %state, i32 %least)
  br label %step

step:
  %next = add nsw i32 %i, 1
  br label %test

done:
  %r = urem i32 %hash, 1001
  ret i32 %r
}
