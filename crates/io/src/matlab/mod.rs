//! MATLAB's MAT-files of versions 5 to 7. The `matfile` crate reads neither sparse arrays nor structs.

mod arrays;
mod elements;

use crate::variables::{self, Contents, Variable, Wanted};
use crate::{Array, Cause, Stored, unpack};
use arrays::Description;
use elements::{COMPRESSED, Element, MATRIX, TAG_BYTES};
use flate2::read::ZlibDecoder;
use std::fs::File;
use std::io::{BufReader, Read, Seek};

const HEADER_BYTES: u64 = 128;
const MOST_NESTING: usize = 16;
/// The most memory for the list of variables, which a small file could make endless.
const MOST_LIST_BYTES: usize = 32 << 20;

pub fn read(mut file: BufReader<File>, name: Option<&str>) -> Result<Array<Stored>, Cause> {
    let mut header = Vec::new();
    (&mut file).take(HEADER_BYTES).read_to_end(&mut header)?;
    let is_big_endian = is_big_endian(&header).map_err(Cause::invalid)?;
    let length = file.get_ref().metadata()?.len();
    variables::read(name, |wanted| {
        let mut scan = Scan { wanted, variables: Vec::new(), list_bytes: 0 };
        let mut start = HEADER_BYTES;
        while start < length {
            let position = file.stream_position()?;
            file.seek_relative(start as i64 - position as i64)?;
            let mut rest =
                Element { kind: 0, is_big_endian, bytes: (&mut file as &mut dyn Read).take(length - start) };
            let (mut element, padding) = rest.open()?;
            start += TAG_BYTES + element.bytes_left() + if element.kind == COMPRESSED { 0 } else { padding };
            scan.top_level(&mut element)?;
        }
        Ok(scan.variables)
    })
}

/// The byte order of a file that can be read; or what else it is.
fn is_big_endian(header: &[u8]) -> Result<bool, String> {
    let what = match (header, header.get(124..)) {
        (_, Some(b"\x00\x01IM")) => return Ok(false),
        (_, Some(b"\x01\x00MI")) => return Ok(true),
        ([], _) => return Err("the file is empty".into()),
        (_, Some(b"\x00\x02IM" | b"\x02\x00MI")) => "a MATLAB 7.3 file, which is HDF5",
        _ if header.starts_with(b"\x89HDF") => "an HDF5 file",
        _ if header.starts_with(b"MATLAB") => return Err("its header is damaged or cut short".into()),
        _ if header.starts_with(b"Octave-1") => "a file in Octave's own binary format",
        _ if header.starts_with(b"# Created by Octave") || header.starts_with(b"# name:") => {
            "a file in Octave's text format"
        }
        ([0x1f, 0x8b, ..], _) => "a gzipped file, as from Octave's `save -zip`",
        ([0, 0, _, _, ..] | [_, _, 0, 0, ..], _) => "a MATLAB 4 file",
        _ => return Err("not a MAT-file; if it is text from `save -ascii`, rename it to end in .txt".into()),
    };
    Err(format!("{what}; load it in MATLAB or Octave, and then `save('a.mat', 'A', '-v7')`"))
}

/// One pass over the variables. The fields of a struct count as variables, named like `Problem.A`.
struct Scan<'a> {
    wanted: Wanted<'a>,
    variables: Vec<Variable>,
    list_bytes: usize,
}

impl Scan<'_> {
    fn top_level(&mut self, element: &mut Element<'_>) -> Result<(), Cause> {
        if element.kind != COMPRESSED {
            return self.variable(element, None);
        }
        let packed = element.bytes_left();
        let mut decoder = ZlibDecoder::new(&mut element.bytes);
        let bytes = (&mut decoder as &mut dyn Read).take(packed * unpack::MOST_COMPRESSION);
        let mut unpacked = Element { kind: 0, is_big_endian: element.is_big_endian, bytes };
        let listed = self.variables.len();
        self.variable(&mut unpacked.open()?.0, Some(packed))?;
        if self.variables[listed..].iter().any(|variable| matches!(variable.contents, Contents::Read(_))) {
            // The checksum comes last.
            unpacked.skip(2 * TAG_BYTES)?;
        }
        Ok(())
    }

    fn variable(&mut self, array: &mut Element<'_>, packed: Option<u64>) -> Result<(), Cause> {
        if array.kind != MATRIX {
            return Err(Cause::invalid(format!(
                "expected a variable, found an element of type {}",
                array.kind
            )));
        }
        let unpacked = array.bytes_left();
        let description = Description::read(array)?;
        let name = &description.name;
        // MATLAB keeps the insides of objects in an array with no name.
        if name.is_empty() {
            return Ok(());
        }
        if let Some(packed) = packed.filter(|_| description.is_one_struct() || (self.wanted)(name)) {
            unpack::require_credible(unpacked, packed)?;
        }
        self.make_room(name)?;
        self.array(array, &description, name.clone(), 0)
    }

    fn array(
        &mut self,
        array: &mut Element<'_>,
        description: &Description,
        name: String,
        depth: usize,
    ) -> Result<(), Cause> {
        if description.is_one_struct() && depth < MOST_NESTING {
            return self.fields(array, &name, depth);
        }
        let contents = match description.shape() {
            Ok(shape) if (self.wanted)(&name) => {
                let matrix =
                    description.matrix(array, shape).map_err(|cause| variables::within(&name, cause))?;
                Contents::Read(Box::new(Array::new(matrix, false)))
            }
            Ok(_) => Contents::Skipped,
            Err(what) => Contents::Unreadable(what),
        };
        self.variables.push(Variable { name, contents });
        Ok(())
    }

    fn fields(&mut self, array: &mut Element<'_>, name: &str, depth: usize) -> Result<(), Cause> {
        let width = array.next(arrays::sizes)?.first().map_or(1, |&width| width.max(1) as usize);
        for field in array.next(|names| names.text())?.chunks(width) {
            let field = field.split(|&byte| byte == 0).next().unwrap_or_default();
            let name = format!("{name}.{}", String::from_utf8_lossy(field));
            self.make_room(&name)?;
            array.next(|field| {
                // A field that was never set is an element with no contents.
                if field.bytes_left() == 0 {
                    return Ok(());
                }
                let description = Description::read(field)?;
                self.array(field, &description, name, depth + 1)
            })?;
        }
        Ok(())
    }

    fn make_room(&mut self, name: &str) -> Result<(), Cause> {
        self.list_bytes += name.len() + 2 * size_of::<Variable>();
        if self.list_bytes > MOST_LIST_BYTES {
            return Err(Cause::invalid(
                "it has too many variables and fields; save the matrix in a file of its own",
            ));
        }
        Ok(())
    }
}
