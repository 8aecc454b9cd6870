//! The data that completes a vendor's specification: a `specs/` folder, and a user's own rules.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use crate::Error;
use crate::input::{self, Input};
use crate::source::{self, Source};

/// The name of the file of architectures and processors.
pub(crate) const TARGETS: &str = "targets.toml";
/// The folders of a library that hold whole specifications.
const BUILT_IN_FOLDERS: [&str; 2] = ["amd/", "spirv/"];

/// The contents of a `specs/` folder: built-in specifications, targets, errata, assembly formats and
/// semantics. The crate `isakit-specs` has the one that ships with isakit.
#[derive(Debug, Clone)]
pub struct Library {
    root: String,
    /// By their path from `root`.
    files: BTreeMap<String, LibraryFile>,
}

#[derive(Debug, Clone)]
struct LibraryFile {
    name: String,
    bytes: Cow<'static, [u8]>,
    /// The text converted to UTF-8, if the bytes are in another encoding. It is converted on first use.
    converted: OnceLock<String>,
}

impl LibraryFile {
    fn new(name: String, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { name, bytes: bytes.into(), converted: OnceLock::new() }
    }

    fn source(&self) -> Result<Source<'_>, Error> {
        let text = match source::decode(&self.name, &self.bytes)? {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.converted.get_or_init(|| text),
        };
        Ok(Source { name: &self.name, text })
    }
}

impl Library {
    /// Reads a `specs/` folder.
    pub fn from_dir(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let mut library = Self { root: folder.display().to_string(), files: BTreeMap::new() };
        for path in input::files_under(folder)? {
            library.insert(&relative_path(&path, folder), input::read(&path)?);
        }
        Ok(library)
    }

    /// A library of files in memory, by their paths inside a `specs/` folder.
    pub fn from_files<'a>(files: impl IntoIterator<Item = (&'a str, &'static [u8])>) -> Self {
        let mut library = Self { root: "specs".to_owned(), files: BTreeMap::new() };
        files.into_iter().for_each(|(path, bytes)| library.insert(path, bytes));
        library
    }

    /// Adds or replaces a file, such as `errata/mine.toml`.
    pub fn insert(&mut self, path: &str, bytes: impl Into<Cow<'static, [u8]>>) {
        let file = LibraryFile::new(format!("{}/{path}", self.root), bytes);
        self.files.insert(path.to_owned(), file);
    }

    /// Adds a folder of the user's own rules: `targets.toml`, effects in `effects/*.toml`, errata in other `.toml`
    /// files, `.syntax` files and `.sem` files, at any depth.
    ///
    /// They come after the library's, but one that has the path of a file of the
    /// library, such as `syntax/40-vector.syntax`, takes its place.
    pub fn add_rules(&mut self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let (folder, count) = (folder.as_ref(), self.files.len());
        let mut is_empty = true;
        for path in input::files_under(folder)? {
            let relative = relative_path(&path, folder).to_ascii_lowercase();
            let name = input::file_name(&relative);
            // `~` sorts after the library's own names.
            let key = match name.rsplit_once('.') {
                _ if relative.split('/').any(|part| part.starts_with('.')) => continue,
                _ if name == TARGETS => format!("{TARGETS}~{count:06}/{relative}"),
                _ if self.files.contains_key(&relative) || relative.starts_with("expected/") => {
                    relative.clone()
                }
                Some((_, "toml")) if relative.starts_with("effects/") => {
                    format!("effects/~{count:06}/{relative}")
                }
                Some((_, "toml")) => format!("errata/~{count:06}/{relative}"),
                Some((_, "syntax")) => format!("syntax/~{count:06}/{relative}"),
                Some((_, "sem")) => format!("semantics/~{count:06}/{relative}"),
                _ => continue,
            };
            let file = LibraryFile::new(path.display().to_string(), input::read(&path)?);
            self.files.insert(key, file);
            is_empty = false;
        }
        if is_empty {
            return Err(Error::io(folder, "holds no rules: no .toml, .syntax or .sem file"));
        }
        Ok(())
    }

    /// The texts whose path starts with `prefix` and ends with `suffix`, in the order of their paths.
    pub(crate) fn sources(&self, prefix: &str, suffix: &str) -> Result<Vec<Source<'_>>, Error> {
        let files = self.files.iter().filter(|(path, _)| path.starts_with(prefix) && path.ends_with(suffix));
        files.map(|(_, file)| file.source()).collect()
    }

    /// Whether the file called `name` in errors is one of the library's rule files, and not a specification.
    pub(crate) fn has_rules(&self, name: &str) -> bool {
        self.files.values().any(|file| file.name == name) && !input::is_spec_name(name)
    }

    pub(crate) fn built_ins(&self) -> impl Iterator<Item = (&str, Input<'_>)> {
        self.files.iter().filter(|(path, _)| input::is_spec_name(path)).filter_map(|(path, file)| {
            let file_name = BUILT_IN_FOLDERS.iter().find_map(|folder| path.strip_prefix(folder))?;
            let name = file_name.trim_start_matches("amdgpu_isa_").split('.').next()?;
            Some((name, Input { is_built_in: true, ..Input::new(&file.name, &*file.bytes) }))
        })
    }

    pub(crate) fn built_in(&self, name: &str) -> Result<Option<Input<'_>>, Error> {
        let targets = self.targets()?;
        let name = targets.architecture_of(name).unwrap_or(name);
        Ok(self.built_ins().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, input)| input))
    }
}

fn relative_path(path: &Path, folder: &Path) -> String {
    let relative = path.strip_prefix(folder).ok().filter(|rest| !rest.as_os_str().is_empty());
    relative.unwrap_or(path).to_string_lossy().replace('\\', "/")
}
