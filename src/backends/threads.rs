//! How the backends' threads share the processor with the JavaScript thread.

/// Keeps this thread from taking the processor away from the one that wakes it. Its share stays
/// the same. Otherwise Linux often stops the event loop each time that it hands some work over.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library has no scheduling policies")]
pub fn defer_to_waker() {
    // SAFETY: both calls concern this thread alone, and all zeros is a valid `sched_param`.
    unsafe {
        let (thread, mut policy) = (libc::pthread_self(), 0);
        let mut priority: libc::sched_param = std::mem::zeroed();
        // A policy that the operator chose stays, and a refusal only costs speed.
        if libc::pthread_getschedparam(thread, &mut policy, &mut priority) == 0
            && policy == libc::SCHED_OTHER
        {
            libc::pthread_setschedparam(thread, libc::SCHED_BATCH, &priority);
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn defer_to_waker() {}
