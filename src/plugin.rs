//! What the LLVM plug-in needs: one function goes in as text, and what changed comes out. None of it is stable.

use crate::combine::Engine;
use crate::explore::remarks::Recorder;
use crate::llvm::Unread;
use crate::llvm::patch::Origins;
use crate::{Error, Optimizer};

pub use crate::explore::remarks::Remark;
pub use crate::llvm::patch::{Made, NONE, Patch};

/// Optimises one function after another, and remembers their regions.
pub struct Session<'a>(Engine<'a>);

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Session").field(self.0.options).finish()
    }
}

impl<'a> Session<'a> {
    pub fn new(optimizer: &'a Optimizer) -> Session<'a> {
        Session(Engine::new(optimizer, None))
    }

    /// What becomes of the first function in `text`, or `None` if it stays as it is. `uses` are the offsets in the text
    /// of the operands that the caller can set, ascending.
    ///
    /// # Errors
    /// [`Error::Input`] if the text cannot be read, or the change is of a kind that a patch cannot say.
    pub fn optimize(
        &self,
        text: Vec<u8>,
        uses: &[u32],
        wants_remarks: bool,
    ) -> Result<Option<(Patch, Vec<Remark>)>, Error> {
        let mut unread = Unread::of_bytes("<function>", text)?;
        let Some(mut function) = unread.first()? else { return Ok(None) };
        let (module, origins, recorder) = (&unread.module, Origins::of(&function), Recorder::new(self.0.options));
        if wants_remarks {
            Engine::new(self.0.options, Some(&recorder)).optimize(module, &mut function);
        } else {
            self.0.optimize(module, &mut function);
        }
        if !function.changed {
            return Ok(None);
        }
        Ok(Some((Patch::new(module, function, &origins, uses)?, recorder.remarks())))
    }
}
