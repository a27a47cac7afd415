//! Confines a path to the workspace. `..` is folded first and symlinks are resolved second; what
//! is then opened is that real path, never the one that was asked for.

use std::path::Path;

use super::denied;
use crate::error::{Error, Result};
use crate::value::{Signal, Text, Value};

pub trait FileSystem {
    /// `path` against `base`, with `.` and `..` folded and no look at the disk.
    fn resolve(&self, base: &Text, path: &Value) -> Result<Text>;
    async fn real_path(&self, path: &Value) -> Result<Text>;
    /// Succeeds if the directory entry exists, even as a dangling symlink.
    async fn find_entry(&self, path: &Text) -> Result<()>;
    /// Like `write`, fails if the file has become a symlink since it was checked.
    async fn read(&self, file: &Text, signal: &Signal) -> Result<Value>;
    async fn write(&self, file: &Text, content: &Value, signal: &Signal) -> Result<()>;
    fn is_bytes(&self, content: &Value) -> Result<bool>;
}

/// The real path of a file in the workspace.
pub async fn existing(disk: &impl FileSystem, workspace: &Value, path: &Value) -> Result<Text> {
    let root = disk.real_path(workspace).await?;
    confined(&root, disk.real_path(&disk.resolve(&root, path)?.into()).await?)
}

/// Like [`existing`], where the file itself may be missing.
pub async fn writable(disk: &impl FileSystem, workspace: &Value, path: &Value) -> Result<Text> {
    let root = disk.real_path(workspace).await?;
    let target = disk.resolve(&root, path)?;
    if let Some(file) = unless_missing(disk.real_path(&(&target).into()).await)? {
        return confined(&root, file);
    }
    // Writing through a dangling symlink would create a file wherever it points.
    if unless_missing(disk.find_entry(&target).await)?.is_some() {
        return Err(denied("symlink"));
    }
    let parent = disk.real_path(&disk.resolve(&target, &"..".into())?.into()).await?;
    let name = Path::new(&*target).file_name().and_then(|name| name.to_str());
    disk.resolve(&confined(&root, parent)?, &name.into())
}

/// Denies a relative `path` that leads out of the workspace. One that leads nowhere is judged by the
/// nearest folder above it, so a denial does not tell what exists outside.
pub async fn check_inside(disk: &impl FileSystem, workspace: &Value, path: &str) -> Result<()> {
    for part in Path::new(path).ancestors().filter_map(Path::to_str) {
        match existing(disk, workspace, &part.into()).await {
            Err(error) if has_code(&error, &["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"]) => {}
            outcome => return outcome.map(drop),
        }
    }
    Ok(())
}

/// Compares whole segments, so `/work-old` is not inside `/work`.
fn confined(root: &str, real: Text) -> Result<Text> {
    if Path::new(&*real).starts_with(root) { Ok(real) } else { Err(denied("workspace path")) }
}

/// `None` for `ENOENT`.
fn unless_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if has_code(&error, &["ENOENT"]) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn has_code(error: &Error, codes: &[&str]) -> bool {
    error.describe().and_then(|error| error.code).is_some_and(|code| codes.contains(&&*code))
}
