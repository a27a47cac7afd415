//! Confines a path to the workspace. `..` is folded first and symlinks are resolved second; what
//! is then opened is that real path, never the one that was asked for.

use std::path::Path;

use super::denied;
use crate::error::{Error, Result};
use crate::value::{Signal, Text, Value};

const MAX_NAME: usize = 255;
/// V8 makes no longer string, but Node.js would read all of the file to find that out.
const MAX_READ_BYTES: f64 = (512 << 20) as f64;

pub trait FileSystem {
    /// `path` against `base`, with `.` and `..` folded and no look at the disk.
    fn resolve(&self, base: &Text, path: &Value) -> Result<Text>;
    async fn real_path(&self, path: &Value) -> Result<Text>;
    /// Succeeds if the directory entry exists, even as a dangling symlink.
    async fn find_entry(&self, path: &Text) -> Result<()>;
    async fn size(&self, file: &Text) -> Result<f64>;
    /// Like `write`, fails if the file has become a symlink since it was checked.
    async fn read(&self, file: &Text, signal: &Signal) -> Result<Value>;
    /// It takes no signal: to stop midway would leave neither the old text nor the new.
    async fn write(&self, file: &Text, content: &Value) -> Result<()>;
    fn is_bytes(&self, content: &Value) -> Result<bool>;
}

/// The real path of a file in the workspace.
pub async fn existing(disk: &impl FileSystem, workspace: &Value, path: &Value) -> Result<Text> {
    let root = disk.real_path(workspace).await?;
    resolve_inside(disk, &root, &disk.resolve(&root, path)?).await
}

/// `file` is what [`existing`] gave.
pub async fn read(disk: &impl FileSystem, file: &Text, signal: &Signal) -> Result<Value> {
    if disk.size(file).await? > MAX_READ_BYTES {
        return Err(Error::of("RangeError", "The file is too large to read: it exceeds 512 MiB"));
    }
    disk.read(file, signal).await
}

/// Like [`existing`], where the file itself may be missing.
pub async fn writable(disk: &impl FileSystem, workspace: &Value, path: &Value) -> Result<Text> {
    let root = disk.real_path(workspace).await?;
    let target = disk.resolve(&root, path)?;
    if let Some(file) = unless_missing(resolve_inside(disk, &root, &target).await)? {
        return Ok(file);
    }
    // Writing through a dangling symlink would create a file wherever it points.
    if unless_missing(disk.find_entry(&target).await)?.is_some() {
        return Err(denied("symlink"));
    }
    let parent = disk.real_path(&disk.resolve(&target, &"..".into())?.into()).await?;
    let name = Path::new(&*target).file_name().and_then(|name| name.to_str());
    disk.resolve(&confined(&root, parent)?, &name.into())
}

/// Denies a `path` that leads out of the workspace, and lets one pass that leads nowhere.
pub async fn check_inside(disk: &impl FileSystem, workspace: &Value, path: &str) -> Result<()> {
    match existing(disk, workspace, &path.into()).await {
        Err(error) if leads_nowhere(&error) => Ok(()),
        // No program can open such a name either. It could follow a real path that is too long to tell.
        Err(error) if has_code(&error, &["ENAMETOOLONG"]) => {
            let is_impossible = path.split('/').any(|name| name.chars().count() > MAX_NAME);
            if is_impossible { Ok(()) } else { Err(denied("workspace path")) }
        }
        outcome => outcome.map(drop),
    }
}

/// A `target` that leads nowhere is judged by the nearest folder above it, so that the error does
/// not tell what exists outside.
async fn resolve_inside(disk: &impl FileSystem, root: &str, target: &str) -> Result<Text> {
    // Merely looking at `\\host\share` has Windows log on to that host, as the process's user.
    if target.starts_with(r"\\") {
        confined(root, target.into())?;
    }
    let error = match disk.real_path(&target.into()).await {
        Err(error) if leads_nowhere(&error) => error,
        outcome => return confined(root, outcome?),
    };
    // From the top down, since a path may have any number of missing segments.
    let mut folders: Vec<_> = Path::new(target).ancestors().skip(1).collect();
    let mut nearest = Text::default();
    while let Some(folder) = folders.pop().and_then(Path::to_str) {
        let Ok(real) = disk.real_path(&folder.into()).await else { break };
        nearest = real;
    }
    confined(root, nearest).and(Err(error))
}

fn leads_nowhere(error: &Error) -> bool {
    has_code(error, &["ENOENT", "ENOTDIR", "ELOOP", "EACCES"])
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
