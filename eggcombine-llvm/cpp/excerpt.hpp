// One function as a module of text, with only the types, symbols and metadata that it names.
//
// LLVM's own printer walks the whole module for each function, and does not say what it has numbered how.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueHandle.h"

#include <charconv>

namespace eggcombine {

using namespace llvm;

/// Gives each distinct thing the next number.
template <typename T> class Numbering {
  DenseMap<T, unsigned> Numbers;

public:
  std::vector<T> Items;

  unsigned operator()(T Item) {
    auto [Entry, IsNew] = Numbers.try_emplace(Item, Items.size());
    if (IsNew)
      Items.push_back(Item);
    return Entry->second;
  }
};

struct Excerpt {
  SmallString<0> Text;
  /// `%N`: the parameters, then each block and its instructions.
  std::vector<Value *> Locals;
  /// The operands that can be set, and where in the text each starts.
  std::vector<Use *> Uses;
  std::vector<uint32_t> UseOffsets;
  /// `@N`, or a name. The first is the function.
  Numbering<GlobalValue *> Symbols;
  /// `%TN`
  Numbering<StructType *> Types;
  /// `!N`
  Numbering<MDNode *> Nodes;
};

/// What is slow to ask of a context, and the same for all its functions.
class Spellings {
  /// A constant that lives as long as the context. Another context may get the same address.
  WeakVH Witness;
  DenseMap<AttributeSet, std::string> Attributes;
  SmallVector<StringRef, 0> Kinds;

public:
  void enter(LLVMContext &Context) {
    if (Witness && &Witness->getContext() == &Context)
      return;
    Witness = ConstantInt::getTrue(Context);
    Attributes.clear();
    Kinds.clear();
  }

  /// Each with a space before it, and without those that name a type.
  StringRef of(AttributeSet Set) {
    auto [Entry, IsNew] = Attributes.try_emplace(Set);
    if (IsNew)
      for (Attribute One : Set)
        Entry->second += One.isTypeAttribute() ? "" : " " + One.getAsString();
    return Entry->second;
  }

  /// Without the string attributes, which come last.
  StringRef keywordsOf(AttributeSet Set) { return of(Set).split(" \"").first; }

  StringRef ofMetadataKind(unsigned Kind) {
    if (Kind >= Kinds.size())
      Witness->getContext().getMDKindNames(Kinds);
    return Kinds[Kind];
  }
};

/// Writes types, constants, attributes and metadata.
class OperandWriter {
protected:
  Excerpt &Out;
  Spellings &Spell;
  raw_svector_ostream Stream;
  DenseMap<const Value *, unsigned> LocalNumbers;

  OperandWriter(Excerpt &Out, Spellings &Spell) : Out(Out), Spell(Spell), Stream(Out.Text) {}

  struct Typed {
    Value *Of;
  };
  struct TypedUse {
    Use &Of;
  };

  template <typename... Parts> void put(Parts &&...All) { (write(All), ...); }

  template <typename Range, typename Each> void list(Range &&Items, Each &&WriteItem) {
    ListSeparator Comma;
    for (auto &&Item : Items) {
      write(StringRef(Comma));
      WriteItem(Item);
    }
  }

  void write(const char *Text) { Out.Text.append(Text); }
  void write(StringRef Text) { Out.Text.append(Text); }

  template <typename Integer> std::enable_if_t<std::is_integral_v<Integer>> write(Integer Number) {
    char Digits[24];
    Out.Text.append(Digits, std::to_chars(Digits, std::end(Digits), Number).ptr);
  }

  void quoted(StringRef Text) {
    put("\"");
    printEscapedString(Text, Stream);
    put("\"");
  }

  void addressSpace(unsigned Space) {
    if (Space != 0)
      put(" addrspace(", Space, ")");
  }

  void write(Type *T) {
    if (T->isIntegerTy()) {
      put("i", T->getIntegerBitWidth());
    } else if (T->isPointerTy()) {
      put("ptr");
      addressSpace(T->getPointerAddressSpace());
    } else if (T->isVoidTy()) {
      put("void");
    } else if (auto *Struct = dyn_cast<StructType>(T)) {
      Struct->isLiteral() ? fields(Struct) : put("%T", Out.Types(Struct));
    } else if (T->isArrayTy()) {
      put("[", T->getArrayNumElements(), " x ", T->getArrayElementType(), "]");
    } else if (auto *Signature = dyn_cast<FunctionType>(T)) {
      put(Signature->getReturnType(), " (");
      list(Signature->params(), [&](Type *Parameter) { put(Parameter); });
      endParameters(Signature);
    } else {
      T->print(Stream);
    }
  }

  void endParameters(FunctionType *Signature) {
    put(!Signature->isVarArg() ? ")" : Signature->getNumParams() == 0 ? "...)" : ", ...)");
  }

  void fields(StructType *Struct) {
    put(Struct->isPacked() ? "<{" : "{");
    list(Struct->elements(), [&](Type *Field) { put(Field); });
    put(Struct->isPacked() ? "}>" : "}");
  }

  void write(AttributeSet Set) {
    if (!Set.hasAttributes())
      return;
    put(Spell.of(Set));
    for (Attribute One : Set)
      if (One.isTypeAttribute())
        put(" ", Attribute::getNameFromAttrKind(One.getKindAsEnum()), "(", One.getValueAsType(), ")");
  }

  void write(MDNode *Node) {
    // A tuple of numbers and strings, such as a range, is equal to any other that is written alike.
    auto IsLiteral = [](const MDOperand &Item) {
      return isa_and_nonnull<MDString>(Item) || mdconst::dyn_extract_or_null<ConstantInt>(Item);
    };
    if (!isa<MDTuple>(Node) || !Node->isUniqued() || !all_of(Node->operands(), IsLiteral))
      return put("!", Out.Nodes(Node));
    put("!{");
    list(Node->operands(), [&](const MDOperand &Item) { metadata(Item); });
    put("}");
  }

  void write(Typed Operand) { put(Operand.Of->getType(), " ", Operand.Of); }
  void write(TypedUse Operand) { put(Operand.Of->getType(), " ", Operand.Of); }

  void write(Use &Operand) {
    Out.Uses.push_back(&Operand);
    Out.UseOffsets.push_back(Out.Text.size());
    put(Operand.get());
  }

  void write(Value *V) {
    if (auto *C = dyn_cast<Constant>(V)) {
      constant(C);
    } else if (auto *Wrapper = dyn_cast<MetadataAsValue>(V)) {
      metadata(Wrapper->getMetadata());
    } else if (isa<InlineAsm>(V)) {
      V->printAsOperand(Stream, false);
    } else {
      put("%", LocalNumbers.lookup(V));
    }
  }

  /// The flags of an instruction or a constant expression.
  void flags(const User *U) {
    auto Flag = [&](bool IsSet, const char *Keyword) { IsSet ? put(Keyword) : void(); };
    if (auto *Wrapping = dyn_cast<OverflowingBinaryOperator>(U)) {
      Flag(Wrapping->hasNoUnsignedWrap(), " nuw"), Flag(Wrapping->hasNoSignedWrap(), " nsw");
    } else if (auto *Address = dyn_cast<GEPOperator>(U)) {
      Flag(Address->hasNoUnsignedSignedWrap(), Address->isInBounds() ? " inbounds" : " nusw");
      Flag(Address->hasNoUnsignedWrap(), " nuw");
    } else if (auto *Compare = dyn_cast<ICmpInst>(U)) {
      Flag(Compare->hasSameSign(), " samesign");
    } else if (auto *Truncation = dyn_cast<TruncInst>(U)) {
      Flag(Truncation->hasNoUnsignedWrap(), " nuw"), Flag(Truncation->hasNoSignedWrap(), " nsw");
    } else if (auto *Exact = dyn_cast<PossiblyExactOperator>(U)) {
      Flag(Exact->isExact(), " exact");
    } else if (auto *Or = dyn_cast<PossiblyDisjointInst>(U)) {
      Flag(Or->isDisjoint(), " disjoint");
    } else if (auto *Extension = dyn_cast<PossiblyNonNegInst>(U)) {
      Flag(Extension->hasNonNeg(), " nneg");
    } else if (auto *Float = dyn_cast<FPMathOperator>(U)) {
      Float->getFastMathFlags().print(Stream);
    }
  }

  /// A name tells the optimiser something only of an intrinsic or a library's function, and a mangled one is long.
  void symbol(GlobalValue *Symbol) {
    constexpr size_t LongestLibraryName = 32;
    unsigned Number = Out.Symbols(Symbol);
    StringRef Name = Symbol->getName();
    auto IsPlain = [](char Letter) { return isAlnum(Letter) || Letter == '_' || Letter == '.'; };
    bool IsShort = Name.size() <= LongestLibraryName || Name.starts_with("llvm.");
    bool IsNamed = IsShort && !Name.empty() && !isDigit(Name[0]) && all_of(Name, IsPlain);
    IsNamed ? put("@", Name) : put("@", Number);
  }

private:
  Numbering<const void *> Opaque;

  void metadata(Metadata *Wrapped) {
    if (auto *String = dyn_cast<MDString>(Wrapped)) {
      put("!");
      quoted(String->getString());
    } else if (auto *Node = dyn_cast<MDNode>(Wrapped)) {
      put(Node);
    } else if (auto *Inner = dyn_cast<ValueAsMetadata>(Wrapped)) {
      put(Typed{Inner->getValue()});
    } else {
      put("!Opaque(", Opaque(Wrapped), ")");
    }
  }

  void constant(Constant *C) {
    auto *Integer = dyn_cast<ConstantInt>(C);
    auto *Data = dyn_cast<ConstantDataArray>(C);
    if (Integer && C->getType()->isIntegerTy() && Integer->getBitWidth() <= 64) {
      Integer->getBitWidth() == 1 ? put(Integer->isOne() ? "true" : "false") : put(Integer->getSExtValue());
    } else if (auto *Symbol = dyn_cast<GlobalValue>(C)) {
      symbol(Symbol);
    } else if (isa<ConstantPointerNull>(C)) {
      put("null");
    } else if (Data && Data->getElementType()->isIntegerTy() && !Data->isString()) {
      put("[");
      list(seq(Data->getNumElements()),
           [&](uint64_t Index) { put(Data->getElementType(), " ", Data->getElementAsAPInt(Index).getSExtValue()); });
      put("]");
    } else if (isa<ConstantData>(C)) {
      C->printAsOperand(Stream, false);
    } else if (isa<ConstantAggregate>(C)) {
      auto *Struct = dyn_cast<StructType>(C->getType());
      put(isa<ConstantArray>(C) ? "[" : !Struct ? "<" : Struct->isPacked() ? "<{" : "{");
      list(C->operand_values(), [&](Value *Member) { put(Typed{Member}); });
      put(isa<ConstantArray>(C) ? "]" : !Struct ? ">" : Struct->isPacked() ? "}>" : "}");
    } else if (auto *Expression = dyn_cast<ConstantExpr>(C);
               Expression && (Expression->isCast() || isa<GEPOperator>(C))) {
      expression(Expression);
    } else {
      // To the reader this is some constant, and differs from the others. LLVM refuses it, so it cannot come back.
      put("ptrauth(", Opaque(C), ")");
    }
  }

  void expression(ConstantExpr *Expression) {
    put(Expression->getOpcodeName());
    flags(Expression);
    auto *Address = dyn_cast<GEPOperator>(Expression);
    if (auto Range = Address ? Address->getInRange() : std::nullopt)
      Stream << " inrange(" << Range->getLower() << ", " << Range->getUpper() << ")";
    Address ? put(" (", Address->getSourceElementType(), ", ") : put(" (");
    list(Expression->operand_values(), [&](Value *Operand) { put(Typed{Operand}); });
    Address ? put(")") : put(" to ", Expression->getType(), ")");
  }
};

} // namespace eggcombine
