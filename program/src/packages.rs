//! Tells the packages that cargo fetched from the user's own.

use std::path::Path;

/// The folder of the registry or git dependency that holds `file`, if one does.
pub fn fetched_package(file: &Path) -> Option<&Path> {
    let is_store =
        |folder: &Path| folder.ends_with("registry/src") || folder.ends_with("git/checkouts");
    file.ancestors().find(|folder| folder.ancestors().nth(2).is_some_and(is_store))
}
