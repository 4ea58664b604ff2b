//! The functions of the C library whose hidden state Advisor understands.

pub const OUTPUT: &[&str] = &[
    "printf", "fprintf", "vprintf", "vfprintf", "dprintf", "puts", "fputs", "putchar", "putc",
    "fputc", "fwrite", "fflush", "perror", "write", "overflow",
];
pub const INPUT: &[&str] = &[
    "scanf", "fscanf", "gets", "fgets", "getchar", "getc", "fgetc", "fread", "getline", "getdelim",
    "uflow", "ungetc", "fseek", "read",
];
/// Functions that are safe from any thread, though they write to the C library's static data.
pub const KEEP_CACHES: &[&str] = &[
    "qsort",
    "qsort_r",
    "localtime_r",
    "gmtime_r",
    "mktime",
    "strftime",
    "sysconf",
    "fopen",
    "fopen64",
    "fclose",
];
/// Names, separated by spaces, of functions that pass state from one call to the next, or leave
/// their result in static data.
const KEEP_STATE: &[&str] = &[
    "rand srand random srandom drand48 lrand48 mrand48 srand48 seed48 lcong48",
    "strtok getopt getopt_long hsearch setenv putenv unsetenv getenv setlocale",
    "localtime gmtime asctime ctime lgamma lgammaf lgammal gamma ecvt fcvt tmpnam",
    "getpwnam getpwuid getpwent getgrnam getgrgid getgrent gethostbyname",
];
/// It keeps a cache in the compiled pattern, under a lock.
pub const KEEP_HEAP_STATE: &[&str] = &["regexec"];

/// A function's name without the decorations of its variants.
pub fn plain_name(function: &str) -> &str {
    let name = ["__isoc99", "__isoc23", "_IO"]
        .iter()
        .fold(function, |name, prefix| name.trim_start_matches(prefix));
    name.trim_start_matches('_').trim_end_matches("_chk").trim_end_matches("_unlocked")
}

/// Whether this is a C function of which it is not known what its static data is for.
pub fn is_unfamiliar(name: &str) -> bool {
    let mut known = [OUTPUT, INPUT, KEEP_CACHES, KEEP_STATE]
        .into_iter()
        .flatten()
        .flat_map(|names| names.split(' '));
    name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !known.any(|known| known == name)
}
