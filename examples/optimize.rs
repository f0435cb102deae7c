//! Adds a rule of one's own, optimises a function with it, and checks the result.

use eggcombine::{Error, Module, Optimizer, Rules, Verifier};

const INPUT: &str = "\
define i8 @average(i8 %x, i8 %y) {
  %half_x = lshr i8 %x, 1
  %half_y = lshr i8 %y, 1
  %halves = add i8 %half_x, %half_y
  %both = and i8 %x, %y
  %carry = and i8 %both, 1
  %r = add i8 %halves, %carry
  ret i8 %r
}
";

const AVERAGE: &str = "\
average: (add (add (lshr ?x 1) (lshr ?y 1)) (and (and ?x ?y) 1)) => (add (and ?x ?y) (lshr (xor ?x ?y) 1))
         if (not-bool ?x)
";

fn main() -> Result<(), Error> {
    let mut rules = Rules::built_in();
    rules.add("average.rules", AVERAGE)?;

    let before = Module::parse(INPUT)?;
    let mut after = before.clone();
    let stats = Optimizer::new().rules(rules).optimize(&mut after);
    println!("{after}; {} instructions became {}", stats.instructions_before, stats.instructions_after);

    for comparison in Verifier::new().undef_inputs(false).check(&before, &after)? {
        println!("; @{}: {:?}", comparison.before, comparison.verdict);
    }
    Ok(())
}
