//! Lines from a file or standard input, as they arrive.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use remitrun_base::text::{decode, unicode_form};
use tokio::sync::mpsc;

use crate::error::{Error, Result};

const MAX_LINE_MEBIBYTES: u64 = 16;
/// A line that is too long is passed over, but one that goes on past this may never end.
const MAX_SKIPPED_MEBIBYTES: u64 = 256;
/// UTF-16 is decoded whole.
const MAX_UTF16_MEBIBYTES: u64 = 256;

/// A line of input.
pub(crate) struct Line {
    /// Its place in the input, from 1.
    pub(crate) number: usize,
    /// Its text without the space round it, or why it cannot be read.
    pub(crate) text: Result<String, String>,
}

/// The lines of a file that are not blank, gzipped or not, whatever its byte order mark and line ends.
pub(crate) struct Lines {
    reader: Box<dyn BufRead + Send>,
    number: usize,
    with_blanks: bool,
    /// Whether the rest of a line that was too long is still to come.
    in_long_line: bool,
    is_stored: bool,
}

impl Lines {
    /// Opens a file, or standard input for `-`.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::stdin());
        }
        if path.is_dir() {
            return Err(Error::file("read", path, "it is a folder"));
        }
        let file = File::open(path).map_err(|cause| Error::file("read", path, cause))?;
        let is_stored = file.metadata().is_ok_and(|about| about.is_file());
        Ok(Self { is_stored, ..Self::new(file) })
    }

    pub(crate) fn stdin() -> Self {
        Self::new(io::stdin())
    }

    fn new(source: impl Read + Send + 'static) -> Self {
        let reader = Box::new(BufReader::new(source));
        Self { reader, number: 0, with_blanks: false, in_long_line: false, is_stored: false }
    }

    /// Whether the next line may be long in coming, as from a pipe or a terminal.
    pub(crate) fn may_wait(&self) -> bool {
        !self.is_stored
    }

    /// Gives blank lines too, for output that is matched to its input by position.
    pub(crate) fn with_blanks(self) -> Self {
        Self { with_blanks: true, ..self }
    }

    /// Reads on a thread of its own, so that waiting for a line holds nothing else up.
    pub(crate) fn in_background(mut self) -> mpsc::Receiver<io::Result<Line>> {
        let (sender, receiver) = mpsc::channel(16);
        std::thread::spawn(move || self.try_for_each(|line| sender.blocking_send(line).ok()));
        receiver
    }

    fn unzip_if_gzip(&mut self) -> io::Result<()> {
        if self.reader.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            let zipped = std::mem::replace(&mut self.reader, Box::new(io::empty()));
            self.reader = Box::new(BufReader::with_capacity(64 << 10, MultiGzDecoder::new(zipped)));
        }
        Ok(())
    }

    fn decode_if_utf16(&mut self) -> io::Result<()> {
        if unicode_form(self.reader.fill_buf()?).name() != "UTF-8" {
            let mut bytes = Vec::new();
            self.reader.by_ref().take((MAX_UTF16_MEBIBYTES << 20) + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > MAX_UTF16_MEBIBYTES << 20 {
                return Err(io::Error::other(format!(
                    "UTF-16 input is over {MAX_UTF16_MEBIBYTES} MiB"
                )));
            }
            self.reader = Box::new(Cursor::new(decode(&bytes).map_err(io::Error::other)?));
        }
        Ok(())
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        if self.number == 0 {
            self.unzip_if_gzip()?;
            self.decode_if_utf16()?;
        }
        if std::mem::take(&mut self.in_long_line) {
            skip_line(&mut self.reader)?;
        }
        loop {
            let (mut bytes, limit) = (Vec::new(), (MAX_LINE_MEBIBYTES << 20) + 1);
            let size = self.reader.by_ref().take(limit).read_until(b'\n', &mut bytes)?;
            if size == 0 {
                return Ok(None);
            }
            self.in_long_line = size as u64 == limit && !bytes.ends_with(b"\n");
            // With no line feed at all, carriage returns end the lines.
            if self.number == 0
                && !self.in_long_line
                && !bytes.ends_with(b"\n")
                && bytes.contains(&b'\r')
            {
                bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
                self.reader = Box::new(Cursor::new(bytes));
                continue;
            }
            self.number += 1;
            let text = if self.in_long_line {
                Err(format!("it is longer than {MAX_LINE_MEBIBYTES} MiB"))
            } else {
                let text = str::from_utf8(&bytes).map_err(|_| "it is not valid UTF-8".to_owned());
                text.map(|text| text.trim_start_matches('\u{feff}').trim().to_owned())
            };
            if self.with_blanks || text.as_deref() != Ok("") {
                return Ok(Some(Line { number: self.number, text }));
            }
        }
    }
}

/// Passes over the rest of a line that is too long to read.
pub(crate) fn skip_line(reader: &mut impl BufRead) -> io::Result<()> {
    let mut rest = reader.take(MAX_SKIPPED_MEBIBYTES << 20);
    rest.skip_until(b'\n')?;
    if rest.limit() == 0 {
        let why = format!("a line goes on for more than {MAX_SKIPPED_MEBIBYTES} MiB");
        return Err(io::Error::other(why));
    }
    Ok(())
}

impl Iterator for Lines {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
