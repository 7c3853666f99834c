//! Server-sent events, of which MCP uses only the data.

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
}

impl Events {
    /// Takes in more of the stream, and gives the data of each event that it completes.
    pub(super) fn push(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let mut complete = Vec::new();
        for &byte in chunk {
            let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
            match byte {
                b'\n' if after_return => {}
                b'\n' | b'\r' if self.line.is_empty() => {
                    complete.extend(Some(std::mem::take(&mut self.data)).filter(|d| !d.is_empty()));
                }
                b'\n' | b'\r' => {
                    if let Some(data) = self.line.strip_prefix(b"data:") {
                        self.data.extend_from_slice(data);
                        self.data.push(b'\n');
                    }
                    self.line.clear();
                }
                _ => self.line.push(byte),
            }
        }
        complete
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.line.len() + self.data.len()
    }
}

#[cfg(test)]
mod tests {
    use super::Events;

    #[test]
    fn events_are_the_same_however_the_stream_is_cut() {
        let stream =
            b": ping\r\n\r\nevent: message\r\ndata:[1,\r\ndata:2]\r\n\r\ndata:3\r\rdata:cut";
        for size in 1..=stream.len() {
            let mut events = Events::default();
            let found: Vec<_> = stream.chunks(size).flat_map(|chunk| events.push(chunk)).collect();
            assert_eq!(found, [&b"[1,\n2]\n"[..], b"3\n"], "in chunks of {size}");
        }
    }
}
