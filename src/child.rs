//! Starts the programs that we consult: solvers and reference compilers.

use std::process::{Child, Command};

/// On Linux the child is killed when the calling thread ends, so also when this process is killed.
pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::process::CommandExt;

        use rustix::process::{Signal, set_parent_process_death_signal};
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    }
    command.spawn()
}
