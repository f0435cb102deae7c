// Writes the instructions and the symbols of an excerpt. Debug records are left out: they stay with LLVM.
#pragma once

#include "excerpt.hpp"

namespace eggcombine {

class Writer : OperandWriter {
  SmallVector<std::pair<unsigned, MDNode *>, 8> Attachments;

  using OperandWriter::OperandWriter;

public:
  static Excerpt excerpt(Function &F, Spellings &Spell) {
    Excerpt Out;
    Spell.enter(F.getContext());
    Writer(Out, Spell).module(F);
    return Out;
  }

private:
  void module(Function &F) {
    constexpr size_t BytesPerLocal = 64, OtherBytes = 2048;
    append_range(Out.Locals, make_pointer_range(F.args()));
    for (BasicBlock &Block : F) {
      Out.Locals.push_back(&Block);
      append_range(Out.Locals, make_pointer_range(Block));
    }
    LocalNumbers.reserve(Out.Locals.size());
    for (auto [Number, Local] : enumerate(Out.Locals))
      LocalNumbers[Local] = Number;
    Out.Text.reserve(Out.Locals.size() * BytesPerLocal + OtherBytes);

    Module &M = *F.getParent();
    put("target datalayout = \"", M.getDataLayoutStr(), "\"\ntarget triple = ");
    quoted(M.getTargetTriple().str());
    put(M.getSemanticInterposition() ? "\n!flags = !{i32 1, !\"SemanticInterposition\", i32 1}\n" : "\n");
    head(F, true);
    body(F);
    // Each list grows while it, or one before it, is written.
    for (size_t Index = 1; Index < Out.Symbols.Items.size(); ++Index)
      define(Out.Symbols.Items[Index]);
    for (BasicBlock &Block : F)
      if (Block.hasAddressTaken()) {
        put("@\"address of ", LocalNumbers.lookup(&Block), "\" = global ptr blockaddress(", &F, ", ", &Block, ")\n");
      }
    for (size_t Index = 0; Index < Out.Types.Items.size(); ++Index) {
      StructType *Struct = Out.Types.Items[Index];
      put("%T", Index, " = type ");
      Struct->isOpaque() ? put("opaque") : fields(Struct);
      put("\n");
    }
    // The members of lists get numbers here, and need no definitions.
    for (size_t Index : seq(Out.Nodes.Items.size()))
      define(Index, Out.Nodes.Items[Index]);
  }

  /// A list of nodes, such as alias scopes, is spelled out. Any other node is of a kind that the reader does not open.
  void define(size_t Number, MDNode *Node) {
    auto IsNode = [](const MDOperand &Member) { return isa_and_nonnull<MDNode>(Member); };
    if (!isa<MDTuple>(Node) || !Node->isUniqued() || !all_of(Node->operands(), IsNode))
      return put("!", Number, " = !Opaque()\n");
    put("!", Number, " = !{");
    list(Node->operands(), [&](const MDOperand &Member) { put("!", Out.Nodes(cast<MDNode>(Member))); });
    put("}\n");
  }

  void qualifiers(GlobalValue &Symbol) {
    // In the order of `GlobalValue::LinkageTypes`.
    static const char *const Linkages[] = {"",           " available_externally",
                                           " linkonce",  " linkonce_odr",
                                           " weak",      " weak_odr",
                                           " appending", " internal",
                                           " private",   " extern_weak",
                                           " common"};
    static_assert(std::size(Linkages) == GlobalValue::CommonLinkage + 1);
    bool IsExternal = isa<GlobalVariable>(Symbol) && Symbol.isDeclaration() && Symbol.hasExternalLinkage();
    put(IsExternal ? " external" : Linkages[Symbol.getLinkage()], Symbol.isDSOLocal() ? " dso_local" : "",
        Symbol.hasHiddenVisibility() ? " hidden" : "", Symbol.hasProtectedVisibility() ? " protected" : "",
        Symbol.isThreadLocal() ? " thread_local" : "");
  }

  /// What follows the qualifiers of a variable, and the parameters of a function.
  void address(GlobalValue &Symbol) {
    put(Symbol.hasGlobalUnnamedAddr() ? " unnamed_addr" : "");
    addressSpace(Symbol.getAddressSpace());
  }

  void convention(CallingConv::ID Convention) {
    if (Convention != CallingConv::C)
      Convention == CallingConv::Fast ? put(" fastcc") : put(" cc ", Convention);
  }

  void head(Function &F, bool IsSubject) {
    AttributeList Attributes = F.getAttributes();
    put(F.isDeclaration() ? "declare" : "define");
    qualifiers(F);
    convention(F.getCallingConv());
    put(Attributes.getRetAttrs(), " ", F.getReturnType(), " ", &F, "(");
    list(enumerate(F.getFunctionType()->params()), [&](auto Parameter) {
      put(Parameter.value(), Attributes.getParamAttrs(Parameter.index()));
      if (IsSubject)
        put(" %", Parameter.index());
    });
    endParameters(F.getFunctionType());
    address(F);
    // String attributes are long, and bear only on the code of the function that has them.
    put(IsSubject ? Spell.of(Attributes.getFnAttrs()) : Spell.keywordsOf(Attributes.getFnAttrs()));
    if (F.getAlign())
      put(" align ", F.getAlign()->value());
  }

  void define(GlobalValue *Symbol) {
    if (auto *F = dyn_cast<Function>(Symbol)) {
      head(*F, false);
      return put(F->isDeclaration() ? "\n" : " { unreachable }\n");
    }
    put(Symbol, " =");
    qualifiers(*Symbol);
    address(*Symbol);
    auto *Variable = dyn_cast<GlobalVariable>(Symbol);
    if (!Variable)
      return put(isa<GlobalAlias>(Symbol) ? " alias " : " ifunc ", Symbol->getValueType(), ", ",
                 Typed{Symbol->getOperand(0)}, "\n");
    put(Variable->isExternallyInitialized() ? " externally_initialized" : "",
        Variable->isConstant() ? " constant " : " global ", Symbol->getValueType());
    // What a variable holds at first says nothing of what a function finds in it.
    if (Variable->hasInitializer())
      Variable->isConstant() ? put(" ", Variable->getInitializer()) : put(" undef");
    if (Variable->getAlign())
      put(", align ", Variable->getAlign()->value());
    put("\n");
  }

  void body(Function &F) {
    put(" {\n");
    for (auto [Number, Local] : drop_begin(enumerate(Out.Locals), F.arg_size())) {
      auto *I = dyn_cast<Instruction>(Local);
      if (!I) {
        put(Number, ":\n");
        continue;
      }
      if (!I->getType()->isVoidTy())
        put("%", Number, " = ");
      instruction(*I);
      Attachments.clear();
      I->getAllMetadata(Attachments);
      for (auto [Kind, Node] : Attachments)
        put(", !", Spell.ofMetadataKind(Kind), " ", Node);
      put("\n");
    }
    put("}\n");
  }

  template <typename Range> void operands(Range &&Uses) {
    list(Uses, [&](Use &Operand) { put(TypedUse{Operand}); });
  }

  template <typename Range> void labels(Range &&Blocks) {
    put(" [");
    list(Blocks, [&](BasicBlock *Block) { put(Typed{Block}); });
    put("]");
  }

  void unwindTarget(BasicBlock *Target) { Target ? put(" unwind ", Typed{Target}) : put(" unwind to caller"); }

  void ordering(Instruction &I, AtomicOrdering Ordering) {
    if (SyncScope::ID Scope = *getAtomicSyncScopeID(&I); Scope != SyncScope::System) {
      put(" syncscope(");
      quoted(*I.getContext().getSyncScopeName(Scope));
      put(")");
    }
    put(" ", toIRString(Ordering));
  }

  template <typename Access> void access(Access &I) {
    put(I.isAtomic() ? "atomic " : "", I.isVolatile() ? "volatile " : "");
    if (std::is_same_v<Access, LoadInst>)
      put(I.getType(), ", ");
    operands(I.operands());
    if (I.isAtomic())
      ordering(I, I.getOrdering());
    put(", align ", I.getAlign().value());
  }

  void instruction(Instruction &I) {
    if (auto *Call = dyn_cast<CallInst>(&I))
      put(Call->isMustTailCall() ? "musttail " : Call->isTailCall() ? "tail " : Call->isNoTailCall() ? "notail " : "");
    put(I.getOpcodeName());
    flags(&I);
    if (auto *Call = dyn_cast<CallBase>(&I))
      return call(*Call);
    put(" ");
    if (auto *Compare = dyn_cast<CmpInst>(&I))
      put(CmpInst::getPredicateName(Compare->getPredicate()), " ");
    if (I.isBinaryOp() || isa<CmpInst>(I))
      put(TypedUse{I.getOperandUse(0)}, ", ", I.getOperandUse(1));
    else if (I.isCast())
      put(TypedUse{I.getOperandUse(0)}, " to ", I.getType());
    else if (I.isTerminator())
      terminator(I);
    else
      other(I);
  }

  void call(CallBase &Call) {
    AttributeList Attributes = Call.getAttributes();
    FunctionType *Signature = Call.getFunctionType();
    convention(Call.getCallingConv());
    put(Attributes.getRetAttrs());
    addressSpace(Call.getCalledOperand()->getType()->getPointerAddressSpace());
    put(" ", Signature->isVarArg() ? Signature : Call.getType(), " ", Call.getCalledOperandUse(), "(");
    Function *Callee = Call.getCalledFunction();
    list(Call.args(), [&](Use &Argument) {
      unsigned Index = Argument.getOperandNo();
      put(Argument->getType(), Attributes.getParamAttrs(Index), " ");
      // The optimiser may hold an immediate in another type, which only its printer knows.
      bool IsImmediate = Callee && Callee->isIntrinsic() && Callee->hasParamAttribute(Index, Attribute::ImmArg);
      IsImmediate ? put(Argument.get()) : put(Argument);
    });
    put(")", Attributes.getFnAttrs());
    if (Call.hasOperandBundles()) {
      put(" [");
      list(Call.bundle_op_infos(), [&](CallBase::BundleOpInfo &Bundle) {
        quoted(Bundle.Tag->getKey());
        put("(");
        operands(make_range(Call.op_begin() + Bundle.Begin, Call.op_begin() + Bundle.End));
        put(")");
      });
      put("]");
    }
    if (auto *Invoke = dyn_cast<InvokeInst>(&Call)) {
      put(" to ", Typed{Invoke->getNormalDest()});
      unwindTarget(Invoke->getUnwindDest());
    } else if (auto *Branch = dyn_cast<CallBrInst>(&Call)) {
      put(" to ", Typed{Branch->getDefaultDest()});
      labels(Branch->getIndirectDests());
    }
  }

  void terminator(Instruction &I) {
    if (auto *Branch = dyn_cast<BranchInst>(&I)) {
      if (Branch->isConditional())
        put(TypedUse{I.getOperandUse(0)}, ", ");
      list(seq(I.getNumSuccessors()), [&](unsigned Index) { put(Typed{I.getSuccessor(Index)}); });
    } else if (auto *Switch = dyn_cast<SwitchInst>(&I)) {
      put(TypedUse{I.getOperandUse(0)}, ", ", Typed{Switch->getDefaultDest()}, " [");
      for (auto Case : Switch->cases())
        put("\n", Typed{Case.getCaseValue()}, ", ", Typed{Case.getCaseSuccessor()});
      put("]");
    } else if (auto *Indirect = dyn_cast<IndirectBrInst>(&I)) {
      put(TypedUse{I.getOperandUse(0)}, ",");
      labels(Indirect->successors());
    } else if (auto *Dispatch = dyn_cast<CatchSwitchInst>(&I)) {
      put("within ", I.getOperandUse(0));
      labels(Dispatch->handlers());
      unwindTarget(Dispatch->getUnwindDest());
    } else if (auto *Caught = dyn_cast<CatchReturnInst>(&I)) {
      put("from ", I.getOperandUse(0), " to ", Typed{Caught->getSuccessor()});
    } else if (auto *Cleaned = dyn_cast<CleanupReturnInst>(&I)) {
      put("from ", I.getOperandUse(0));
      unwindTarget(Cleaned->getUnwindDest());
    } else {
      isa<ReturnInst>(I) && I.getNumOperands() == 0 ? put("void") : operands(I.operands());
    }
  }

  void other(Instruction &I) {
    if (auto *Load = dyn_cast<LoadInst>(&I)) {
      access(*Load);
    } else if (auto *Store = dyn_cast<StoreInst>(&I)) {
      access(*Store);
    } else if (auto *Phi = dyn_cast<PHINode>(&I)) {
      put(I.getType(), " ");
      list(I.operands(), [&](Use &Incoming) { put("[", Incoming, ", ", Phi->getIncomingBlock(Incoming), "]"); });
    } else if (auto *Address = dyn_cast<GetElementPtrInst>(&I)) {
      put(Address->getSourceElementType(), ", ");
      operands(I.operands());
    } else if (auto *Slot = dyn_cast<AllocaInst>(&I)) {
      put(Slot->isUsedWithInAlloca() ? "inalloca " : "", Slot->isSwiftError() ? "swifterror " : "",
          Slot->getAllocatedType());
      if (Slot->isArrayAllocation() || !Slot->getArraySize()->getType()->isIntegerTy(32))
        put(", ", TypedUse{I.getOperandUse(0)});
      put(", align ", Slot->getAlign().value(), Slot->getAddressSpace() != 0 ? "," : "");
      addressSpace(Slot->getAddressSpace());
    } else if (auto *Pad = dyn_cast<LandingPadInst>(&I)) {
      put(I.getType(), Pad->isCleanup() ? " cleanup" : "");
      for (Use &Clause : I.operands())
        put(Pad->isCatch(Clause.getOperandNo()) ? " catch " : " filter ", TypedUse{Clause});
    } else if (auto *Funclet = dyn_cast<FuncletPadInst>(&I)) {
      put("within ", I.getOperandUse(Funclet->arg_size()), " [");
      operands(Funclet->arg_operands());
      put("]");
    } else if (I.isAtomic()) {
      atomic(I);
    } else {
      operands(I.operands());
      immediates(I);
    }
  }

  void atomic(Instruction &I) {
    put(I.isVolatile() && isa<AtomicRMWInst>(I) ? "volatile " : "");
    if (auto *Fence = dyn_cast<FenceInst>(&I)) {
      ordering(I, Fence->getOrdering());
    } else if (auto *Update = dyn_cast<AtomicRMWInst>(&I)) {
      put(AtomicRMWInst::getOperationName(Update->getOperation()), " ");
      operands(I.operands());
      ordering(I, Update->getOrdering());
      put(", align ", Update->getAlign().value());
    } else if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I)) {
      put(Exchange->isWeak() ? "weak " : "", Exchange->isVolatile() ? "volatile " : "");
      operands(I.operands());
      ordering(I, Exchange->getSuccessOrdering());
      put(" ", toIRString(Exchange->getFailureOrdering()), ", align ", Exchange->getAlign().value());
    }
  }

  /// What an instruction holds besides its operands.
  void immediates(Instruction &I) {
    auto *Extraction = dyn_cast<ExtractValueInst>(&I);
    auto *Insertion = dyn_cast<InsertValueInst>(&I);
    if (Extraction || Insertion)
      for (unsigned Index : Extraction ? Extraction->getIndices() : Insertion->getIndices())
        put(", ", Index);
    else if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I))
      put(", ", Typed{Shuffle->getShuffleMaskForBitcode()});
    else if (isa<VAArgInst>(I))
      put(", ", I.getType());
  }
};

} // namespace eggcombine
