//! On a CPU that it shares with the program, the sampler must run when its timer says so. Otherwise
//! it sees only the places where the scheduler preempts the program, which favour some system calls.

/// Asks for the shortest time slice, with which Linux 6.12 and later let this thread preempt
/// others as soon as it wakes. Older kernels ignore it, and no child inherits it.
pub fn ask_for_prompt_wakeups() {
    const SHORTEST_SLICE_NS: u64 = 100_000;
    let size = size_of::<libc::sched_attr>() as u32;
    // SAFETY: all zeroes is a valid `sched_attr`, and the calls touch no more than `size` bytes of it.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let is_known = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0;
        // A child would also lose a real-time policy or a raised priority.
        if is_known
            && attributes.sched_policy == libc::SCHED_OTHER as u32
            && attributes.sched_nice >= 0
        {
            attributes.sched_runtime = SHORTEST_SLICE_NS;
            attributes.sched_flags |= libc::SCHED_FLAG_RESET_ON_FORK as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
