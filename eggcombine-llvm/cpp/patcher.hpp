// Applies a patch to the function that an excerpt was made of. LLVM's own parser builds the new instructions, in a
// module apart, and the function is touched only once nothing can fail.
#pragma once

#include "boundary.hpp"
#include "excerpt.hpp"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/AsmParser/SlotMapping.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Local.h"

namespace eggcombine {

/// How far a change reaches. Each includes those before it.
enum class Change { Nothing, Instructions, Terminators, Edges };

class Patcher {
  Function &F;
  const Excerpt &Old;
  const Patch &Edits;
  AssumptionCache *Assumptions;
  Module Scratch;
  Function *Parsed = nullptr;
  SmallVector<Instruction *, 32> New;
  /// The call that holds the values for the changed uses and the replaced instructions.
  CallInst *Values = nullptr;
  Change Reach = Change::Instructions;

public:
  Patcher(Function &F, const Excerpt &Old, const Patch &Edits, AssumptionCache *Assumptions)
      : F(F), Old(Old), Edits(Edits), Assumptions(Assumptions), Scratch("", F.getContext()) {}

  /// On an error the function is as it was.
  Expected<Change> apply() {
    // Often there is only something to remove.
    if (Edits.Instructions.Length + Edits.ChangedUses.Length + Edits.Replaced.Length > 0) {
      if (Error Failure = parse())
        return Failure;
      if (!fits())
        return createStringError("the patch does not fit the function");
      bind();
      insert();
      redirect();
    } else if (Edits.Removed.Length == 0) {
      return Change::Nothing;
    }
    remove();
    return Reach;
  }

private:
  Instruction *old(uint32_t Local) { return cast<Instruction>(Old.Locals[Local]); }

  Value *input(uint32_t Source) {
    return Source < Old.Locals.size() ? Old.Locals[Source] : Old.Uses[Source - Old.Locals.size()]->get();
  }

  SlotMapping slots(StringRef Text) {
    SlotMapping Slots;
    for (auto [Number, Symbol] : enumerate(Old.Symbols.Items))
      Slots.GlobalValues.add(Number, Symbol);
    if (Text.contains("%T"))
      for (auto [Number, Struct] : enumerate(Old.Types.Items))
        Slots.NamedTypes["T" + std::to_string(Number)] = Struct;
    // With debug information most instructions have a node of their own, and few of those are named here.
    for (unsigned Number; !(Text = Text.split('!').second).empty();)
      if (!Text.consumeInteger(10, Number) && Number < Old.Nodes.Items.size())
        Slots.MetadataNodes[Number].reset(Old.Nodes.Items[Number]);
    return Slots;
  }

  Error parse() {
    // Only the parser of a lone type takes numbered things from outside. It leaves them for the parser of a module,
    // which then drops one token.
    std::string Text = std::string("i1 ,") + Edits.Text.Start;
    LLVMContext &Context = F.getContext();
    SourceMgr Sources;
    SMDiagnostic Diagnostic;
    Sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(Text), SMLoc());
    Scratch.setDataLayout(F.getDataLayout());
    LLParser Parser(Text, Sources, Diagnostic, &Scratch, nullptr, Context);
    SlotMapping Slots = slots(Text);
    Type *Ignored;
    unsigned Read;
    bool DiscardsNames = Context.shouldDiscardValueNames();
    Context.setDiscardValueNames(false);
    bool Failed = Parser.parseTypeAtBeginning(Ignored, Read, &Slots) || Parser.Run(false);
    Context.setDiscardValueNames(DiscardsNames);
    if (Failed)
      return createStringError(Diagnostic.getMessage() + " in `" + Diagnostic.getLineContents() + "`");
    Parsed = Scratch.getFunction("eggcombine.patch");
    append_range(New, make_pointer_range(instructions(*Parsed)));
    // What is left is the made instructions and the call, if the parser has upgraded none into several.
    New.pop_back_n(Edits.Labels.Length + 1);
    Values = cast<CallInst>(New.pop_back_val());
    return Error::success();
  }

  bool fits() {
    SmallVector<std::pair<Value *, Value *>, 64> Alike;
    auto IsKnown = [&](Function &Declared) { return &Declared == Parsed || Declared.isIntrinsic(); };
    if (New.size() != Edits.Instructions.Length || !Scratch.global_empty() || !all_of(Scratch, IsKnown))
      return false;
    for (auto [Parameter, Source] : zip_equal(Parsed->args(), Edits.Inputs))
      Alike.emplace_back(&Parameter, input(Source));
    for (auto [I, Place] : zip_equal(New, Edits.Instructions))
      Alike.emplace_back(I, Place.Original == None ? I : old(Place.Original));
    for (auto [Index, Number] : enumerate(Edits.ChangedUses))
      Alike.emplace_back(Values->getArgOperand(Index), Old.Uses[Number]->get());
    for (auto [Index, Local] : enumerate(Edits.Replaced))
      Alike.emplace_back(Values->getArgOperand(Edits.ChangedUses.Length + Index), old(Local));
    return all_of(Alike, [](auto Pair) { return Pair.first->getType() == Pair.second->getType(); });
  }

  /// Puts the function's own values, blocks and intrinsics in place of those that stood for them.
  void bind() {
    auto Fold = [&](Instruction *I) {
      // This gives a constant address the flags with which LLVM spells it elsewhere.
      for (Use &Operand : I->operands())
        if (auto *Expression = dyn_cast<ConstantExpr>(Operand))
          Operand = ConstantFoldConstant(Expression, F.getDataLayout());
    };
    for_each(New, Fold);
    Fold(Values);
    for (auto [Parameter, Source] : zip_equal(Parsed->args(), Edits.Inputs))
      Parameter.replaceAllUsesWith(input(Source));
    for (Function &Declared : Scratch)
      if (&Declared != Parsed && !Declared.use_empty())
        Declared.replaceAllUsesWith(
            F.getParent()->getOrInsertFunction(Declared.getName(), Declared.getFunctionType()).getCallee());
    DenseMap<BasicBlock *, BasicBlock *> Blocks;
    for (auto [Label, Local] : zip(reverse(*Parsed), reverse(Edits.Labels)))
      Label.replaceAllUsesWith(Blocks[&Label] = cast<BasicBlock>(Old.Locals[Local]));
    for (Instruction *I : New)
      if (auto *Phi = dyn_cast<PHINode>(I))
        for (unsigned Index : seq(Phi->getNumIncomingValues()))
          Phi->setIncomingBlock(Index, Blocks.lookup(Phi->getIncomingBlock(Index)));
  }

  static SmallVector<BasicBlock *, 4> targets(Instruction *Terminator) {
    SmallVector<BasicBlock *, 4> Targets(successors(Terminator));
    llvm::sort(Targets);
    return Targets;
  }

  void insert() {
    for (auto [I, Place] : zip_equal(New, Edits.Instructions)) {
      Instruction *Anchor = old(Place.Anchor);
      BasicBlock *Block = Anchor->getParent();
      I->setName("");
      I->removeFromParent();
      // Anything but a phi goes after the debug records that stand before its anchor.
      I->insertInto(Block,
                    isa<PHINode>(I) && !isa<PHINode>(Anchor) ? Block->getFirstNonPHIIt() : Anchor->getIterator());
      if (I->isTerminator())
        Reach = std::max(Reach, targets(I) == targets(Anchor) ? Change::Terminators : Change::Edges);
      if (auto *Assumption = dyn_cast<AssumeInst>(I); Assumption && Assumptions)
        Assumptions->registerAssumption(Assumption);
    }
  }

  void redirect() {
    for (auto [Index, Number] : enumerate(Edits.ChangedUses)) {
      Old.Uses[Number]->set(Values->getArgOperand(Index));
      if (auto *Assumption = dyn_cast<AssumeInst>(Old.Uses[Number]->getUser()); Assumption && Assumptions)
        Assumptions->updateAffectedValues(Assumption);
    }
    for (auto [I, Place] : zip_equal(New, Edits.Instructions)) {
      if (Place.Original == None)
        continue;
      Instruction *Original = old(Place.Original);
      // The parser takes this attachment only with the node's definition.
      if (I->getOpcode() == Original->getOpcode())
        I->copyMetadata(*Original, LLVMContext::MD_DIAssignID);
      I->takeName(Original);
      Original->replaceAllUsesWith(I);
    }
    for (auto [Index, Local] : enumerate(Edits.Replaced)) {
      Value *Heir = Values->getArgOperand(Edits.ChangedUses.Length + Index);
      if (isa<Instruction>(Heir) && !Heir->hasName())
        Heir->takeName(old(Local));
      old(Local)->replaceAllUsesWith(Heir);
    }
    Values->dropAllReferences();
  }

  void remove() {
    // Users come first, so that a debug record is passed on from each instruction to its operands.
    for (uint32_t Local : reverse(Edits.Removed))
      if (auto *I = dyn_cast<Instruction>(Old.Locals[Local]))
        salvageDebugInfo(*I);
    for (uint32_t Local : Edits.Removed) {
      if (auto *Block = dyn_cast<BasicBlock>(Old.Locals[Local])) {
        Reach = Change::Edges;
        for (Instruction &I : *Block)
          I.dropDbgRecords();
      } else {
        old(Local)->dropAllReferences();
      }
    }
    for (uint32_t Local : reverse(Edits.Removed))
      if (auto *Block = dyn_cast<BasicBlock>(Old.Locals[Local]))
        Block->eraseFromParent();
      else
        old(Local)->eraseFromParent();
  }
};

} // namespace eggcombine
