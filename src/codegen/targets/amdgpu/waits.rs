//! A load only starts a transfer. The kernel must wait for it before it uses the result.

use std::fmt;

use super::kernel::{Direction, Kernel, Step};

/// For all the loads that are under way.
#[derive(Clone, Copy, Default)]
pub struct Wait {
    vector: bool,
    scalar: bool,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let counter = |is_used: bool, text: &'static str| if is_used { text } else { "" };
        write!(f, "s_waitcnt{}{}", counter(self.vector, " vmcnt(0)"), counter(self.scalar, " lgkmcnt(0)"))
    }
}

/// By step, the wait that goes before it. A store always waits, so that no load is replayed after it.
pub fn waits(kernel: &Kernel) -> Vec<Option<Wait>> {
    let (mut awaited, mut wait): (Vec<usize>, _) = Default::default();
    let before = |step: &Step| {
        let access = if let Step::Access(access) = step { Some(access) } else { None };
        let is_store = access.is_some_and(|access| access.direction == Direction::Store);
        let is_needed = step.spans().iter().any(|&span| awaited.contains(&kernel.outermost(span).value));
        let due = (is_needed || is_store && !awaited.is_empty()).then(|| {
            awaited.clear();
            std::mem::take::<Wait>(&mut wait)
        });
        if let Some(load) = access.filter(|_| !is_store) {
            awaited.push(kernel.outermost(load.data).value);
            *(if load.direction == Direction::Load { &mut wait.vector } else { &mut wait.scalar }) = true;
        }
        due
    };
    kernel.steps.iter().map(before).collect()
}
