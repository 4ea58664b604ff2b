//! Library functions that run natively, with what they do to memory reported for them.
//!
//! All other library code is translated like the user's. These are not, because an allocator's own
//! bookkeeping is no dependence, and the string functions read past the end of their arguments.

/// What a function does with its arguments, counted from 0, and its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Summary {
    /// Touches no memory of the caller's.
    Pure,
    /// Ends the program, so nothing after it belongs to a task.
    Exit,
    /// The size is argument 0, argument 1, or their product.
    AllocateFirst,
    AllocateSecond,
    AllocateProduct,
    PosixMemalign,
    /// The C library's, which knows the size of a block.
    Free,
    Reallocate,
    /// Of an allocator that does not tell the size.
    ForeignFree,
    ForeignReallocate,
    RustFree,
    RustReallocate,
    /// C++'s operators, where an allocator replaces the standard ones, which call `malloc` and
    /// `free`. No exception can pass a wrapper, so `New` is run as its [`NOTHROW`] form.
    New,
    NothrowNew,
    Delete,
    /// Never runs natively. It is listed for its address, at which a failed `New` goes on.
    ThrowBadAlloc,
    Copy,
    Fill,
    Compare,
    FindByte,
    StringLength,
    BoundedLength,
    /// Reads string 0 up to the result, or all of it, and all of a string in argument 1.
    FindString,
    FindCharacter,
    FindLastCharacter,
    StringSpan,
    StringCompare,
    BoundedCompare,
    StringCopy,
    BoundedCopy,
    Concatenate,
    GuardAcquire,
    GuardRelease,
}

use Summary::*;

/// What the symbol of an `operator new` that returns null has after that of the one that throws.
pub const NOTHROW: &str = "RKSt9nothrow_t";
pub const THROW_BAD_ALLOC: &str = "_ZSt17__throw_bad_allocv";

/// Names, separated by spaces. Advisor also finds those that are not exported, by their symbols.
const GROUPS: &[(Summary, &str)] = &[
    (Exit, "exit quick_exit abort"),
    (AllocateFirst, "malloc valloc __rustc::__rust_alloc __rustc::__rust_alloc_zeroed"),
    (AllocateFirst, "je_malloc je_mallocx _rjem_malloc _rjem_mallocx mallocx tc_malloc"),
    (AllocateFirst, "mi_malloc mi_zalloc mi_malloc_aligned mi_zalloc_aligned"),
    (AllocateSecond, "aligned_alloc memalign"),
    (AllocateProduct, "calloc je_calloc _rjem_calloc mi_calloc tc_calloc"),
    (PosixMemalign, "posix_memalign"),
    (Free, "free"),
    (Reallocate, "realloc"),
    (ForeignFree, "je_free _rjem_free _rjem_sdallocx dallocx sdallocx mi_free tc_free"),
    (
        ForeignReallocate,
        "je_realloc _rjem_realloc _rjem_rallocx rallocx mi_realloc mi_realloc_aligned",
    ),
    (RustFree, "__rustc::__rust_dealloc"),
    (RustReallocate, "__rustc::__rust_realloc"),
    (New, "_Znwm _Znam _ZnwmSt11align_val_t _ZnamSt11align_val_t"),
    (NothrowNew, "_ZnwmRKSt9nothrow_t _ZnwmSt11align_val_tRKSt9nothrow_t"),
    (NothrowNew, "_ZnamRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t"),
    (Delete, "_ZdlPv _ZdlPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t"),
    (Delete, "_ZdaPv _ZdaPvm _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t"),
    (ThrowBadAlloc, THROW_BAD_ALLOC),
    (Copy, "memcpy memmove mempcpy __memcpy_chk __memmove_chk"),
    (Fill, "memset __memset_chk"),
    (Compare, "memcmp bcmp __memcmpeq"),
    (FindByte, "memchr"),
    (StringLength, "strlen"),
    (BoundedLength, "strnlen"),
    (FindString, "strstr strpbrk"),
    (FindCharacter, "strchr strchrnul rawmemchr"),
    (FindLastCharacter, "strrchr"),
    (StringSpan, "strspn strcspn"),
    (StringCompare, "strcmp strcasecmp"),
    (BoundedCompare, "strncmp strncasecmp"),
    (StringCopy, "strcpy stpcpy"),
    (BoundedCopy, "strncpy stpncpy"),
    (Concatenate, "strcat"),
    (GuardAcquire, "__cxa_guard_acquire"),
    (GuardRelease, "__cxa_guard_release __cxa_guard_abort"),
    (
        Pure,
        "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 expm1 log log2 log10 log1p pow",
    ),
    (Pure, "sqrt cbrt hypot fmod floor ceil round trunc erf fmin fmax fma"),
    (
        Pure,
        "sinf cosf tanf atan2f tanhf expf logf log2f powf sqrtf cbrtf floorf ceilf roundf fmodf",
    ),
];

pub fn functions() -> impl Iterator<Item = (&'static str, Summary)> {
    GROUPS.iter().flat_map(|&(summary, names)| names.split(' ').map(move |name| (name, summary)))
}
