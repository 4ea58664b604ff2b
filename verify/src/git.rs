//! Takes a copy back to a git revision. No command here writes to the repository.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use advisor_program::{Copies, Side};
use advisor_results::Warning;
use advisor_source::language_of;
use anyhow::{Context, Result, ensure};

fn git<S: AsRef<OsStr>>(dir: &Path, args: &[S]) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(args).current_dir(dir).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    let output = git.output().context("cannot run git; install it")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(output.stdout)
}

fn path_of(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

pub fn top_folder() -> Result<PathBuf> {
    let top = git(Path::new("."), &["rev-parse", "--show-toplevel"])
        .context("--since needs a git working tree; elsewhere give a diff with --patch")?;
    Ok(path_of(top.strip_suffix(b"\n").unwrap_or(&top)).canonicalize()?)
}

pub fn tracks_working_dir() -> bool {
    git(Path::new("."), &["ls-files", "."]).is_ok_and(|files| !files.is_empty())
}

fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(status) if status.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
    .with_context(|| format!("cannot remove {}", path.display()))
}

/// Makes the folders above `file` real ones, so that nothing is written through a link.
fn make_folders(file: &Path, top: &Path) -> Result<()> {
    let above: Vec<_> = file.ancestors().skip(1).take_while(|dir| *dir != top).collect();
    for dir in above
        .into_iter()
        .rev()
        .filter(|dir| !dir.symlink_metadata().is_ok_and(|status| status.is_dir()))
    {
        remove(dir)?;
        fs::create_dir(dir)?;
    }
    Ok(())
}

/// Gives the first copy the files of `revision`. Both keep the files that git does not track, and the
/// `inputs`, except that the first loses the untracked sources, which are returned.
pub fn go_back(
    revision: &str,
    root: &Path,
    copies: &Copies,
    inputs: &[PathBuf],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<PathBuf>> {
    let commit = git(root, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]).ok().with_context(|| {
        format!("git knows no revision `{revision}`; name a commit, branch or tag, and in a shallow clone fetch it first")
    })?;
    let commit = String::from_utf8_lossy(commit.trim_ascii());
    let untracked = git(root, &["ls-files", "-z", "--others", "--exclude-standard"])?;
    let untracked = untracked.split(|&byte| byte == 0).map(|name| root.join(path_of(name)));
    let mut untracked: Vec<_> = untracked
        .filter(|file| {
            language_of(file).is_some()
                && !inputs.contains(file)
                && copies.path(Side::Before, file).is_file()
        })
        .collect();
    untracked.iter().try_for_each(|file| remove(&copies.path(Side::Before, file)))?;

    let listing = git(root, &["diff-index", "--raw", "-z", "--no-renames", &commit, "--"])?;
    let fields: Vec<_> = listing.split(|&byte| byte == 0).collect();
    for [entry, name] in fields.as_chunks().0 {
        let (entry, file) = (String::from_utf8_lossy(entry), root.join(path_of(name)));
        let [mode, new_mode, blob, ..] =
            entry.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let copy = copies.path(Side::Before, &file);
        if [mode, new_mode].contains(&"160000") {
            let message = format!(
                "the submodule {} has changed, and both sides have it as it is now",
                path_of(name).display()
            );
            warnings.push(Warning::new("submodule", message));
            continue;
        }
        if mode == "000000" && inputs.contains(&file) {
            continue;
        }
        untracked.retain(|other| *other != file);
        make_folders(&copy, &copies.path(Side::Before, root))?;
        remove(&copy)?;
        match mode {
            "000000" => {}
            "120000" => symlink(path_of(&git(root, &["cat-file", "blob", blob])?), &copy)?,
            _ => {
                let path = [b"--path=", *name].concat();
                fs::write(
                    &copy,
                    git(
                        root,
                        &[
                            OsStr::new("cat-file"),
                            "--filters".as_ref(),
                            OsStr::from_bytes(&path),
                            blob.as_ref(),
                        ],
                    )?,
                )?;
                fs::set_permissions(
                    &copy,
                    fs::Permissions::from_mode(if mode == "100755" { 0o755 } else { 0o644 }),
                )?;
            }
        }
    }
    Ok(untracked)
}

/// Gives the first copy these files as the second has them.
pub fn restore(files: &[PathBuf], copies: &Copies) -> Result<()> {
    for file in files {
        fs::copy(copies.path(Side::After, file), copies.path(Side::Before, file))
            .with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}
