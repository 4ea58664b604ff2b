//! Linker names as people write them.

/// The qualified name of a Rust, C++ or Fortran symbol, without hash, parameters or return type.
/// The suffixes of compiler-made copies (`.cold`, `.constprop.0`) and symbol versions are dropped.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.split_once('@').map_or(symbol, |(name, _version)| name);
    let original = without_copy_suffix(symbol);
    let is_rust = original.starts_with("_R") || has_rust_hash(original);
    let rust = || Some(format!("{:#}", rustc_demangle::try_demangle(original).ok()?));
    let cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(original).ok()?.demangle_with_options(&options).ok()
    };
    let fortran = || {
        let (module, procedure) = original.strip_prefix("__")?.split_once("_MOD_")?;
        Some(format!("{module}::{procedure}"))
    };
    let demangled = if is_rust {
        rust()
    } else if original.starts_with("_Z") {
        cpp()
    } else {
        fortran()
    };
    demangled.unwrap_or_else(|| original.to_owned())
}

fn without_copy_suffix(symbol: &str) -> &str {
    const SUFFIXES: &[&str] =
        &[".cold", ".constprop.", ".isra.", ".part.", ".llvm.", ".lto_priv.", ".localalias"];
    // Rust's legacy mangling spells `::` as `..`, which starts no suffix.
    let starts = SUFFIXES.iter().filter_map(|suffix| symbol.rfind(suffix));
    let first = starts.filter(|&at| !symbol[..at].ends_with('.')).min();
    &symbol[..first.unwrap_or(symbol.len())]
}

/// Rust's legacy mangling is valid C++ mangling, told apart by its last segment.
fn has_rust_hash(symbol: &str) -> bool {
    let after_marker = symbol.rsplit_once("17h").map(|(_, rest)| rest.as_bytes());
    after_marker.is_some_and(|rest| {
        rest.get(16) == Some(&b'E') && rest[..16].iter().all(u8::is_ascii_hexdigit)
    })
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn gives_readable_names() {
        for (symbol, name) in [
            ("_ZN5nbody8simulate17h0123456789abcdefE.llvm.77", "nbody::simulate"),
            ("_ZN4Grid5relaxEid.constprop.0", "Grid::relax"),
            ("_Z3sumIdET_PKS0_m", "sum<double>"),
            ("sort.part.0.cold", "sort"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("__solver_MOD_relax", "solver::relax"),
            ("f", "f"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }
}
