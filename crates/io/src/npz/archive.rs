//! The `.npy` members of a zip archive.

use crate::npy::{self, Data};
use crate::{BUFFER_BYTES, Cause, unpack, variables};
use npyz::NpyHeader;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use zip::ZipArchive;
use zip::result::ZipError;

pub struct Archive {
    zip: ZipArchive<BufReader<File>>,
    bytes: u64,
}

impl Archive {
    pub fn open(file: BufReader<File>) -> Result<Self, Cause> {
        let bytes = file.get_ref().metadata()?.len();
        Ok(Archive { zip: ZipArchive::new(file).map_err(refusal)?, bytes })
    }

    pub fn names(&self) -> Vec<String> {
        self.zip
            .file_names()
            .flatten()
            .filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned()))
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    pub fn header(&mut self, name: &str) -> Result<NpyHeader, Cause> {
        Ok(npy::read_header(&mut self.zip.by_name(&format!("{name}.npy")).map_err(refusal)?)?.0)
    }

    /// Gives a member to `read`, which is to take all of it.
    pub fn read<R>(
        &mut self,
        name: &str,
        read: impl FnOnce(Data<&mut BufReader<Member<'_>>>) -> Result<R, Cause>,
    ) -> Result<R, Cause> {
        let contents = || {
            let mut member = self.zip.by_name(&format!("{name}.npy")).map_err(refusal)?;
            let (unpacked, packed) = (member.size(), member.compressed_size().min(self.bytes));
            unpack::require_credible(unpacked, packed)?;
            let mut reader = BufReader::with_capacity(BUFFER_BYTES, Member(&mut member));
            let contents = read(Data::open(&mut reader, unpacked)?)?;
            // The checksum is compared at the end.
            match reader.read(&mut [0])? {
                0 => Ok(contents),
                _ => Err(Cause::invalid("it unpacks to more than it claims")),
            }
        };
        contents().map_err(|cause| variables::within(name, cause))
    }
}

/// A member as it is unpacked. The `.npy` reader seeks only for a part, which is never asked of it here.
pub struct Member<'a>(&'a mut dyn Read);

impl Read for Member<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(unpack::damaged)
    }
}

impl Seek for Member<'_> {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::NotSeekable.into())
    }
}

fn refusal(error: ZipError) -> Cause {
    match error {
        ZipError::Io(error) => unpack::damaged(error).into(),
        ZipError::FileNotFound => Cause::invalid("it is missing"),
        ZipError::InvalidArchive(problem) => {
            Cause::invalid(format!("not a zip archive, as `numpy.savez` writes, or one cut short: {problem}"))
        }
        other => Cause::invalid(format!("{other}; load it in Python, and save it with `numpy.savez`")),
    }
}
