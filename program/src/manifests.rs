//! Edits of a `Cargo.toml` that let its package use rayon.

use std::collections::BTreeSet;

use toml_edit::{Array, Document, DocumentMut, InlineTable, Item, TableLike, Value};

/// The newest rayon and rayon-core for each older Rust 1.x, from rayon's release notes.
const RAYON_BELOW: [(u32, &str, &str); 4] =
    [(56, "~1.5", "~1.9"), (59, "~1.6", "~1.10"), (63, "~1.7", "~1.11"), (80, "~1.10", "~1.12")];
/// From this Rust on, a feature can name a dependency as `dep:rayon`.
const NAMES_DEPENDENCIES: u32 = 60;
const FEATURE_NAMES: [&str; 4] = ["parallel", "threads", "multithreaded", "parallel-loops"];

/// The 70 of `rust-version = "1.70"`.
pub(crate) fn oldest_rust(manifest: &str) -> Option<u32> {
    let document = Document::parse(manifest).ok()?;
    let of = |owner: &Item| {
        owner.get("package")?.get("rust-version")?.as_str()?.split('.').nth(1)?.parse().ok()
    };
    of(document.as_item()).or_else(|| of(document.get("workspace")?))
}

fn requirements(rust: Option<u32>) -> Vec<(&'static str, &'static str)> {
    match RAYON_BELOW.into_iter().find(|(limit, ..)| rust.is_some_and(|rust| rust < *limit)) {
        Some((_, rayon, core)) => vec![("rayon", rayon), ("rayon-core", core)],
        None => vec![("rayon", "1")],
    }
}

fn newline(manifest: &str) -> &'static str {
    if manifest.contains("\r\n") { "\r\n" } else { "\n" }
}

fn text_like(manifest: &str, document: &DocumentMut) -> String {
    document.to_string().lines().flat_map(|line| [line, newline(manifest)]).collect()
}

fn is_optional(dependency: &Item) -> bool {
    dependency.get("optional").and_then(Item::as_bool) == Some(true)
}

/// The manifest with these lines among its dependencies, where rayon sorts.
fn with_dependencies(manifest: &str, lines: &[String]) -> Option<String> {
    let (document, newline) = (Document::parse(manifest).ok()?, newline(manifest));
    let (dependencies, lines) = (document.get("dependencies"), lines.join(newline));
    let Some(table) = dependencies.and_then(Item::as_table).filter(|table| !table.is_implicit())
    else {
        let end = if manifest.ends_with('\n') { "" } else { newline };
        return (dependencies.is_none_or(Item::is_table))
            .then(|| format!("{manifest}{end}{newline}[dependencies]{newline}{lines}{newline}"));
    };
    let earlier = table.get_values().into_iter().filter(|(keys, _)| keys[0].get() < "rayon");
    let header = table.span()?.start;
    let after = earlier.filter_map(|(_, value)| Some(value.span()?.end)).max().unwrap_or(header);
    let at = after + manifest[after..].find(['\r', '\n']).unwrap_or(manifest.len() - after);
    Some(format!("{}{newline}{lines}{}", &manifest[..at], &manifest[at..]))
}

/// The manifest with rayon always there, or `Some(None)` if it is already.
pub(crate) fn with_rayon(manifest: &str, rust: Option<u32>) -> Option<Option<String>> {
    match Document::parse(manifest).ok()?.get("dependencies").and_then(|table| table.get("rayon")) {
        Some(rayon) if is_optional(rayon) => with_rayon_required(manifest).map(Some),
        Some(_) => Some(None),
        None => {
            let line = |(name, version)| format!("{name} = \"{version}\"");
            with_dependencies(
                manifest,
                &requirements(rust).into_iter().map(line).collect::<Vec<_>>(),
            )
            .map(Some)
        }
    }
}

/// The manifest with its optional rayon always there, and the features that named it still valid.
fn with_rayon_required(manifest: &str) -> Option<String> {
    let mut document: DocumentMut = manifest.parse().ok()?;
    let rayon = &mut document["dependencies"]["rayon"];
    rayon.as_table_like_mut()?.remove("optional");
    rayon.as_inline_table_mut().into_iter().for_each(|table| table.fmt());
    let features = document.entry("features").or_insert(toml_edit::table()).as_table_like_mut()?;
    let mut is_a_feature = true;
    for list in features.iter_mut().filter_map(|(_, list)| list.as_array_mut()) {
        let count = list.len();
        list.retain(|entry| entry.as_str() != Some("dep:rayon"));
        is_a_feature &= list.len() == count;
        for entry in list.iter_mut() {
            if let Some(feature) = entry.as_str().and_then(|name| name.strip_prefix("rayon?/")) {
                *entry = format!("rayon/{feature}").into();
            }
        }
    }
    // An optional dependency is a feature too, unless `dep:` names it.
    if is_a_feature {
        features.entry("rayon").or_insert(toml_edit::value(toml_edit::Array::new()));
    }
    Some(text_like(manifest, &document))
}

fn entries<'d>(features: &'d dyn TableLike, name: &str) -> Vec<&'d str> {
    let list = features.get(name).and_then(Item::as_array);
    list.into_iter().flatten().filter_map(Value::as_str).collect()
}

fn is_named_as_dependency(features: &dyn TableLike) -> bool {
    features.iter().any(|(name, _)| entries(features, name).contains(&"dep:rayon"))
}

/// The manifest with rayon behind a new feature, and the name of that. It is on by default, unless
/// the crate is `no_std` by default.
pub(crate) fn with_rayon_feature(
    manifest: &str,
    rust: Option<u32>,
    is_no_std: bool,
) -> Option<(String, &'static str)> {
    let document = Document::parse(manifest).ok()?;
    let has = |table, name: &str| {
        document.get(table).is_some_and(|table: &Item| table.get(name).is_some())
    };
    let name = FEATURE_NAMES
        .into_iter()
        .find(|name| !has("features", name) && !has("dependencies", name))?;
    let had_rayon = has("dependencies", "rayon");
    let (needs, text) = match had_rayon {
        true => (vec![("rayon", "")], manifest.to_owned()),
        false => {
            let line = |(name, version)| {
                format!("{name} = {{ version = \"{version}\", optional = true }}")
            };
            let lines: Vec<_> = requirements(rust).into_iter().map(line).collect();
            (requirements(rust), with_dependencies(manifest, &lines)?)
        }
    };
    let mut edited: DocumentMut = text.parse().ok()?;
    let features = edited.entry("features").or_insert(toml_edit::table()).as_table_like_mut()?;
    let prefix =
        if rust.is_some_and(|rust| rust < NAMES_DEPENDENCIES) && !had_rayon { "" } else { "dep:" };
    // An optional dependency is a feature too, until `dep:` names it.
    if had_rayon && !is_named_as_dependency(features) {
        features.insert("rayon", toml_edit::value(Array::from_iter(["dep:rayon"])));
    }
    let std = (is_no_std && features.contains_key("std")).then_some("std".to_owned());
    if !is_no_std || entries(features, "default").contains(&"std") {
        features
            .entry("default")
            .or_insert(toml_edit::value(Array::new()))
            .as_array_mut()?
            .push(name);
    }
    let list = std.into_iter().chain(needs.into_iter().map(|(name, _)| format!("{prefix}{name}")));
    features.insert(name, toml_edit::value(Array::from_iter(list)));
    Some((text_like(manifest, &edited), name))
}

/// The name of a manifest's package, and whether this feature is among its defaults.
pub(crate) fn package_with_default(manifest: &str, feature: &str) -> Option<(String, bool)> {
    let document = Document::parse(manifest).ok()?;
    let features = document.get("features").and_then(Item::as_table_like);
    let is_default =
        features.is_some_and(|features| entries(features, "default").contains(&feature));
    Some((document.get("package")?.get("name")?.as_str()?.to_owned(), is_default))
}

/// A manifest that asks its dependency for a feature, if it would not get that as a default.
pub(crate) fn asking_for(
    manifest: &str,
    package: &str,
    feature: &str,
    is_default: bool,
) -> Option<String> {
    let mut document: DocumentMut = manifest.parse().ok()?;
    let mut all = document.get_mut("dependencies")?.as_table_like_mut()?.iter_mut();
    let (_, dependency) = all.find(|(name, entry)| {
        entry.get("package").and_then(Item::as_str).unwrap_or(name) == package
    })?;
    if is_default && dependency.get("default-features").and_then(Item::as_bool) != Some(false) {
        return None;
    }
    if let Some(version) = dependency.as_str() {
        *dependency = toml_edit::value(InlineTable::from_iter([("version", version)]));
    }
    let list =
        dependency.as_table_like_mut()?.entry("features").or_insert(toml_edit::value(Array::new()));
    list.as_array_mut()?.push(feature);
    dependency.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
    drop(all);
    Some(text_like(manifest, &document))
}

/// The features that bring in an optional rayon. The first is the one to give a user.
pub(crate) fn rayon_features(manifest: &str) -> Option<Vec<String>> {
    let document = Document::parse(manifest).ok()?;
    document.get("dependencies")?.get("rayon").filter(|rayon| is_optional(rayon))?;
    let Some(features) = document.get("features").and_then(Item::as_table_like) else {
        return Some(vec!["rayon".into()]);
    };
    let is_rayon =
        |entry: &&str| ["dep:rayon", "rayon"].contains(entry) || entry.starts_with("rayon/");
    let names = features.iter().map(|(name, _)| name).filter(|&name| name != "default");
    let mut found: BTreeSet<_> =
        names.filter(|name| entries(features, name).iter().any(is_rayon)).collect();
    found.extend((!is_named_as_dependency(features)).then_some("rayon"));
    let mut found: Vec<_> = found.into_iter().map(str::to_owned).collect();
    found.sort_by_key(|name| (name == "rayon", entries(features, name).len()));
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rayon_takes_one_line_in_its_sorted_place() {
        let with = |manifest| with_rayon(manifest, None).flatten().unwrap();
        assert_eq!(
            with("[dependencies]\r\nlog = \"1\" # why\r\nserde = \"1\"\r\n"),
            "[dependencies]\r\nlog = \"1\" # why\r\nrayon = \"1\"\r\nserde = \"1\"\r\n"
        );
        assert_eq!(
            with("[dependencies]\n\n[workspace]\n"),
            "[dependencies]\nrayon = \"1\"\n\n[workspace]\n"
        );
        assert_eq!(
            with("[dependencies.log]\nversion = \"1\""),
            "[dependencies.log]\nversion = \"1\"\n\n[dependencies]\nrayon = \"1\"\n"
        );
        assert_eq!(with_rayon("[dependencies]\nrayon.workspace = true", None), Some(None));
        assert_eq!(
            with("[dependencies]\nrayon = { version = \"1\", optional = true }\n"),
            "[dependencies]\nrayon = { version = \"1\" }\n\n[features]\nrayon = []\n"
        );
        assert_eq!(
            with(
                "[features]\nthreads = [\"dep:rayon\"]\n[dependencies.rayon]\noptional = true\nversion = \"1\"\n"
            ),
            "[features]\nthreads = []\n[dependencies.rayon]\nversion = \"1\"\n"
        );
    }

    #[test]
    fn an_old_rust_gets_a_rayon_that_it_can_compile() {
        let rust = oldest_rust("[package]\nrust-version = \"1.70.0\"");
        let text = with_rayon("[dependencies]\n", rust).flatten().unwrap();
        assert_eq!(text, "[dependencies]\nrayon = \"~1.10\"\nrayon-core = \"~1.12\"\n");
    }

    #[test]
    fn the_feature_is_a_default_unless_the_crate_does_without_std() {
        let with = |manifest, is_no_std| with_rayon_feature(manifest, None, is_no_std).unwrap().0;
        assert!(
            with("", false).ends_with("default = [\"parallel\"]\nparallel = [\"dep:rayon\"]\n")
        );
        assert!(with("", true).ends_with("[features]\nparallel = [\"dep:rayon\"]\n"));
        let text = with("[features]\ndefault = [\"std\"]\nstd = []\n", true);
        assert!(
            text.contains("[\"std\", \"parallel\"]") && text.contains("[\"std\", \"dep:rayon\"]")
        );
        let text = with("[dependencies]\nrayon = { version = \"1\", optional = true }\n", false);
        assert!(text.contains("\nrayon = [\"dep:rayon\"]\n"), "{text}");
    }
}
