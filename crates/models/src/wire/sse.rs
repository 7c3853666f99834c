//! Splits a stream of server-sent events, wherever its chunks happen to end.

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    name: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
}

impl Events {
    /// Calls `handle` with the name and data of each event that `chunk` completes.
    pub(super) fn push<E>(
        &mut self,
        chunk: &[u8],
        mut handle: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let after_return = std::mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if after_return => {}
                [start @ .., b'\n' | b'\r'] => {
                    self.line.extend_from_slice(start);
                    self.end_line(&mut handle)?;
                }
                unfinished => self.line.extend_from_slice(unfinished),
            }
        }
        Ok(())
    }

    fn end_line<E>(&mut self, handle: impl FnOnce(&[u8], &[u8]) -> Result<(), E>) -> Result<(), E> {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name = name.trim_ascii().into();
        } else if line.is_empty() {
            if !self.data.trim_ascii().is_empty() {
                handle(&self.name, self.data.trim_ascii())?;
            }
            self.name.clear();
            self.data.clear();
        }
        self.line.clear();
        Ok(())
    }
}
