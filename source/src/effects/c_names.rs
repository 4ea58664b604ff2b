//! What is known about the C and C++ libraries, by name. What is not here may do anything.

/// They keep no state, and write only through their pointers to what is not constant.
const PURE: &str = "abs labs llabs div ldiv acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 \
    exp10 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn y0 y1 yn ldexp lgamma_r lgammaf_r llrint llround log \
    log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder rint round scalbn sin sincos sinh sqrt tan \
    tanh tgamma trunc isnan isinf isfinite isnormal finite signbit fpclassify cabs carg cexp cimag clog conj cpow creal csqrt \
    atof atoi atol atoll strtod strtof strtol strtoll strtoul strtoull strtok_r strsep memchr memcmp strchr strrchr strcmp strcasecmp \
    strncasecmp strncmp strlen strnlen strstr strspn strcspn strpbrk strcpy strncpy stpcpy strcat strncat sprintf snprintf vsprintf \
    vsnprintf sscanf isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit tolower \
    toupper htonl htons ntohl ntohs ffs qsort bsearch rand_r erand48 nrand48 jrand48 drand48_r random_r localtime_r gmtime_r \
    mktime strftime difftime time clock clock_gettime gettimeofday sleep usleep nanosleep sched_yield getpid getenv sysconf stat \
    lstat fstat statx access readlink strerror omp_get_max_threads omp_get_wtime __ctype_b_loc __ctype_tolower_loc \
    __ctype_toupper_loc __bswap_16 __bswap_32 __bswap_64 pread";
const ALLOCATE: &str = "malloc calloc realloc aligned_alloc memalign valloc strdup strndup mmap tmpfile __errno_location \
    _mm_malloc operator_new make_unique make_shared";
const RELEASE: &str = "free delete munmap _mm_free";
const PRINT: &str = "printf vprintf puts putchar perror warn warnx syslog";
/// They use the open file that they are given.
const WRITE_FILE: &str = "fprintf vfprintf dprintf fputs putc fputc fwrite fflush write";
const USE_FILE: &str = "fscanf fgets getc fgetc fread getline getdelim ungetc fseek ftell rewind feof ferror fclose read lseek close";
const STATEFUL: &str = "rand srand random srandom drand48 lrand48 mrand48 srand48 strtok scanf getchar localtime gmtime asctime \
    ctime setlocale setenv putenv signal system";
const OPEN: &str = "fopen fopen64 open open64 creat";
const CHANGE_FILE: &str = "remove rename unlink mkdir rmdir";
const END: &str = "abort exit _exit _Exit quick_exit err errx terminate __assert_fail __assert_perror_fail __builtin_trap \
    __builtin_unreachable __builtin_abort";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Behaviour {
    Pure,
    /// Locks and markers, which are nothing to the result.
    Idle,
    Allocates,
    Releases,
    Copies,
    Fills,
    Prints,
    WritesFile,
    UsesFile,
    Stateful,
    Opens,
    ChangesFile,
    Ends,
    Jumps,
}

pub(super) fn has(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == name)
}

/// `sqrtf` and its like, as Rust's `libm` names them.
pub(super) fn is_mathematics(name: &str) -> bool {
    name.strip_suffix('f').is_some_and(|stem| has(PURE, stem))
}

pub(super) fn behaviour(name: &str) -> Option<Behaviour> {
    use Behaviour::*;
    let lists = [
        (Ends, END),
        (Allocates, ALLOCATE),
        (Releases, RELEASE),
        (Copies, "memcpy memmove"),
        (Fills, "memset bzero"),
        (Prints, PRINT),
        (WritesFile, WRITE_FILE),
        (UsesFile, USE_FILE),
        (Stateful, STATEFUL),
        (Opens, OPEN),
        (ChangesFile, CHANGE_FILE),
        (Jumps, "longjmp _longjmp siglongjmp"),
        (Pure, PURE),
    ];
    let plain = name
        .trim_start_matches("__builtin_")
        .trim_start_matches("__")
        .trim_end_matches("_chk")
        .trim_end_matches("_unlocked");
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let listed = lists
        .into_iter()
        .find(|(_, list)| has(list, name) || has(list, plain))
        .map(|(behaviour, _)| behaviour);
    listed.or(match () {
        () if starts(&[
            "pthread_mutex_",
            "pthread_spin_",
            "pthread_rwlock_",
            "__builtin_prefetch",
            "_mm_prefetch",
            "__itt",
            "advisor_annotate",
        ]) =>
        {
            Some(Idle)
        }
        () if starts(&["__builtin_", "_mm", "__sync_", "__atomic_", "atomic_", "__c11_atomic"]) => {
            Some(Pure)
        }
        () => name.strip_suffix(['f', 'l']).is_some_and(|stem| has(PURE, stem)).then_some(Pure),
    })
}

/// Whether nothing is known about the C function of this name.
pub fn is_foreign(name: &str) -> bool {
    !name.starts_with("std::") && behaviour(name).is_none()
}

/// The bytes that a vector instruction loads or stores at its pointer.
pub(super) fn vector_bytes(name: &str) -> Option<i64> {
    let widths = [("_mm512_", 64), ("_mm256_", 32), ("_mm_", 16)];
    let (_, bytes) = widths.into_iter().find(|(prefix, _)| name.starts_with(prefix))?;
    let is_plain = !name.contains("gather") && !name.contains("scatter");
    is_plain.then_some(if name.ends_with("_ss") {
        4
    } else if name.ends_with("_sd") || name.ends_with("l_epi64") {
        8
    } else {
        bytes
    })
}

/// Standard algorithms that only read the ranges that they are given.
pub(super) const READING_ALGORITHMS: &str = "accumulate reduce transform_reduce inner_product all_of any_of none_of count count_if \
    find find_if find_if_not search equal mismatch min_element max_element minmax_element lower_bound upper_bound binary_search \
    equal_range is_sorted includes lexicographical_compare distance next prev for_each";
/// Those that read their first range, and write from their last iterator on.
pub(super) const COPYING_ALGORITHMS: &str = "copy copy_n copy_if transform partial_sum inclusive_scan exclusive_scan \
    adjacent_difference reverse_copy merge set_union set_intersection set_difference move";
/// Standard functions that take references to what is not constant, and only read it.
pub(super) const FORWARDING: &str = "make_pair make_tuple make_unique make_shared make_optional min max clamp minmax begin end \
    cbegin cend size to_string";
/// Standard methods that change their arguments.
pub(super) const CHANGING_ARGUMENTS: &str =
    "swap read get getline splice merge () >> compare_exchange_weak compare_exchange_strong";
/// Library calls that throw on bad data.
pub(super) const THROWING: &str =
    "at substr value stod stof stoi stol stoll stoul stoull any_cast rethrow_exception";
/// The parts of the standard library that reach outside the program, or start threads.
pub(super) const OUTWARD: &[&str] = &[
    "@filesystem@",
    "@thread",
    "@async",
    "@random_device",
    "@condition_variable",
    "@locale@F@global",
];
