//! How many work queues the driver sets up. It makes eight unless told otherwise, and each costs a
//! run 20 ms.

use std::env;

const VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

/// Asks for this many, unless the user has asked for a number.
///
/// # Safety
///
/// No other thread may have been started.
pub unsafe fn set(queues: usize) {
    if env::var_os(VARIABLE).is_none() {
        // SAFETY: this is the only thread, so nothing else reads the environment.
        unsafe { env::set_var(VARIABLE, queues.to_string()) };
    }
}
