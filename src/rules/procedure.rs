//! The decision procedures, by name. They are switched on and off as rules are, and run in `saturate`.

macro_rules! procedures {
    ($($variant:ident $name:literal $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Procedure { $($variant),* }

        impl Procedure {
            pub const ALL: &[Procedure] = &[$(Procedure::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Procedure::$variant => $name),* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Procedure::$variant => $summary),* }
            }
        }
    };
}

procedures! {
    Linear         "linear"          "sums with constant coefficients, and equalities between them";
    Quadratic      "quadratic"       "polynomials of degree two, as products of two sums";
    TruthTable     "truth-table"     "any nest of and, or, xor and not over up to four values";
    ValueSet       "value-set"       "compares of one value with constants, through monotone operators and logic";
    Bits           "bits"            "where each bit comes from: shifts, masks, casts, rotates and reversals";
    BitTests       "bit-tests"       "tests that fix some bits of one value, and their conjunctions";
    DemandedBits   "demanded-bits"   "work on bits that the outer operator ignores";
    CaseSplit      "case-split"      "any operator into a select, where an arm then folds";
    CommonOperator "common-operator" "an operator that both arms of a select have, out of it";
    SpecialCase    "special-case"    "a select or logic on an equality, where the rest is decided in the equal case";
    Regroup        "regroup"         "association, to pair related operands or to reuse a partial result";
    FloatClasses   "float-classes"   "tests of one float against zero, infinity and NaN, and their combinations";
    FloatSums      "float-sums"      "float sums with constant coefficients, under reassoc and nsz";
    ExactFloats    "exact-floats"    "float arithmetic and compares on converted integers, done on the integers";
    Inversion      "inversion"       "a not, into any term whose inverse costs no more";
    Negation       "negation"        "a negation, into any term whose negation costs no more";
    ThreeWay       "three-way-table" "any value that depends only on how two integers compare";
    Table          "value-table"     "a value that depends on one small integer, or on a few bits of one";
    KnownOrder     "known-order"     "a compare that the known compares of the same two values decide";
    Resubstitution "resubstitution"  "one or two operators on values at hand, found on samples and proved by BDDs";
}

impl Procedure {
    /// The family that they all belong to.
    pub const FAMILY: &str = "procedures";

    pub fn answers_to(self, name: &str) -> bool {
        name == self.name() || name == Procedure::FAMILY
    }
}
