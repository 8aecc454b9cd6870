//! Finds the specification files behind a path: a plain file, a `.gz`, a `.zip` or a folder.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, sort};

/// The most that one file may hold, packed or unpacked. AMD's largest has 17 MB.
const MAX_FILE_BYTES: u64 = 128 << 20;
/// The most that an archive may unpack to. AMD's bundle unpacks to about 120 MB.
const MAX_ARCHIVE_BYTES: u64 = 1 << 30;

const GZIP: &[u8] = &[0x1f, 0x8b];

/// The ending of the name of one of AMD's semantics files, in place of the `.xml` of its ISA file.
const XML_ENDING: &str = ".semantics.xml";

/// One specification file, perhaps still compressed with gzip.
#[derive(Debug)]
pub(crate) struct Input<'a> {
    /// What errors call it.
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
    /// Whether it was found in a folder or an archive, and so may turn out not to be a specification.
    pub is_one_of_several: bool,
    pub is_built_in: bool,
}

/// The name of a file itself, without its folder or `.gz`.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".gz")
}

impl<'a> Input<'a> {
    pub fn new(name: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), is_one_of_several: false, is_built_in: false }
    }

    pub fn file_name(&self) -> &str {
        file_name(&self.name)
    }

    /// Whether it holds semantics in AMD's XML.
    pub fn is_semantics(&self) -> bool {
        self.file_name().to_ascii_lowercase().ends_with(XML_ENDING)
    }

    /// Whether it holds the semantics of the ISA file `other`.
    pub fn is_semantics_of(&self, other: &Self) -> bool {
        let isa_name = self.file_name().to_ascii_lowercase().replace(XML_ENDING, ".xml");
        self.is_semantics() && isa_name.eq_ignore_ascii_case(other.file_name())
    }

    /// Up to `count` of its first bytes, unpacked. [`Input::unpacked`] reports any fault.
    pub fn head(&self, count: u64) -> Vec<u8> {
        let mut head = Vec::new();
        _ = match self.bytes.starts_with(GZIP) {
            true => flate2::bufread::MultiGzDecoder::new(&*self.bytes).take(count).read_to_end(&mut head),
            false => self.bytes.take(count).read_to_end(&mut head),
        };
        head
    }

    pub fn unpacked(&self) -> Result<Cow<'_, [u8]>, Error> {
        if self.bytes.starts_with(GZIP) {
            read_limited(&self.name, flate2::bufread::MultiGzDecoder::new(&*self.bytes), 0).map(Cow::Owned)
        } else {
            Ok(Cow::Borrowed(&self.bytes))
        }
    }
}

fn too_large(name: &str, limit: u64) -> Error {
    Error::new(ErrorKind::Limit, name, format!("holds more than the limit of {} MiB", limit >> 20))
}

fn read_limited(name: &str, reader: impl Read, size_hint: u64) -> Result<Vec<u8>, Error> {
    if size_hint > MAX_FILE_BYTES {
        return Err(too_large(name, MAX_FILE_BYTES));
    }
    let mut bytes = Vec::with_capacity(size_hint as usize);
    match reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 > MAX_FILE_BYTES => Err(too_large(name, MAX_FILE_BYTES)),
        Ok(_) => Ok(bytes),
        Err(error) => Err(Error::new(ErrorKind::Io, name, format!("after {} bytes: {error}", bytes.len()))),
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(|error| Error::io(path, error))?;
    let size = file.metadata().map_err(|error| Error::io(path, error))?.len();
    read_limited(&path.display().to_string(), file, size)
}

/// Every file in `folder` and below, sorted.
pub(crate) fn files_under(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::io(folder, error))?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Whether a file in a folder or an archive is a specification, and not a hidden or an unrelated file.
pub(crate) fn is_spec_name(name: &str) -> bool {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    let name = name.trim_end_matches(".gz");
    !name.starts_with('.')
        && !name.ends_with(".schema.json")
        && (name.ends_with(".xml") || name.ends_with(".json"))
}

/// The inputs at `path`. For an ISA file, this also opens the semantics file beside it. A semantics file
/// alone gives no grammar.
pub(crate) fn open_with_semantics(path: &Path) -> Result<Vec<Input<'static>>, Error> {
    let mut inputs = open(path)?;
    let mut partners = Vec::new();
    if let [only] = inputs.as_slice()
        && let Some(stem) =
            only.file_name().strip_suffix(XML_ENDING).or(only.file_name().strip_suffix(".xml"))
        && only.name == path.display().to_string()
    {
        let ending = if only.is_semantics() { ".xml" } else { XML_ENDING };
        partners.extend(["", ".gz"].map(|packed| path.with_file_name(format!("{stem}{ending}{packed}"))));
        partners.retain(|partner| partner.is_file());
        if only.is_semantics() && !partners.is_empty() {
            return Ok(Vec::new());
        }
    }
    if let Some(partner) = partners.first() {
        inputs.extend(open(partner)?);
    }
    match inputs
        .iter()
        .find(|input| input.is_semantics() && !inputs.iter().any(|isa| input.is_semantics_of(isa)))
    {
        Some(alone) => {
            let cause = format!(
                "semantics need their ISA file, {}, beside them",
                alone.file_name().replace(XML_ENDING, ".xml")
            );
            Err(Error::new(ErrorKind::Inconsistent, &alone.name, cause))
        }
        None => Ok(inputs),
    }
}

/// The specification files at `path`.
fn open(path: &Path) -> Result<Vec<Input<'static>>, Error> {
    let inputs = if path.is_dir() {
        let wanted = |file: &PathBuf| {
            is_spec_name(&file.to_string_lossy())
                || file.extension().is_some_and(|e| e.eq_ignore_ascii_case("zip"))
        };
        let files = files_under(path)?.into_iter().filter(wanted).map(|file| open(&file));
        files
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .map(|input| Input { is_one_of_several: true, ..input })
            .collect()
    } else {
        let input = Input::new(path.display().to_string(), read(path)?);
        if input.bytes.starts_with(b"PK") { unzip(&input)? } else { vec![input] }
    };
    if inputs.is_empty() {
        return Err(Error::io(path, "holds no .xml, .xml.gz or .json file"));
    }
    Ok(inputs)
}

fn unzip(archive: &Input<'_>) -> Result<Vec<Input<'static>>, Error> {
    let malformed = |error: zip::result::ZipError| Error::new(ErrorKind::Malformed, &archive.name, error);
    let mut zip = zip::ZipArchive::new(Cursor::new(&*archive.bytes)).map_err(malformed)?;
    let (mut inputs, mut total) = (Vec::new(), 0);
    for index in 0..zip.len() {
        let member = zip.by_index(index).map_err(malformed)?;
        let name = format!("{}/{}", archive.name, String::from_utf8_lossy(member.name_raw()));
        if member.is_file() && is_spec_name(&name) {
            let size = member.size();
            let bytes = read_limited(&name, member, size)?;
            total += bytes.len() as u64;
            if total > MAX_ARCHIVE_BYTES {
                return Err(too_large(&archive.name, MAX_ARCHIVE_BYTES));
            }
            inputs.push(Input { is_one_of_several: true, ..Input::new(name, bytes) });
        }
    }
    sort::by(&mut inputs, |a, b| a.name.cmp(&b.name));
    Ok(inputs)
}
