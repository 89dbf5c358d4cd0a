//! Pieces of ordinary gzip, which are decoded before it is known where they start.

use std::fs::File;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use super::piece::{Handoff, Part, Piece, Plan, Start};
use crate::io::compression::gzip::Checksum;
use crate::io::compression::gzip::deflate::WINDOW;
use crate::io::compression::gzip::midstream::{Decoder, Stop};

/// Text is summed after this much, while it is in the cache.
const STRETCH: usize = 16 << 10;

/// The byte that each symbol stands for.
type Meanings = [u8; 1 << 16];

/// What a piece is decoded with. It is large, and so goes back to `spares` for a later piece.
struct Workspace {
    decoder: Decoder,
    meanings: Meanings,
}

struct Decoding {
    piece: Piece,
    workspace: Box<Workspace>,
    spares: Arc<Mutex<Vec<Box<Workspace>>>>,
}

/// What inflates each piece of `file`.
pub fn inflater(file: &Arc<File>, plan: Plan) -> impl Fn(Piece, Handoff) + use<> {
    let (file, spares) = (Arc::clone(file), Arc::new(Mutex::new(Vec::new())));
    move |piece, start| {
        let spare = spares.lock().pop();
        let mut workspace = spare.unwrap_or_else(|| {
            let decoder = Decoder::new(&file, plan.file_bytes, plan.max_text_bytes(), plan.simd);
            Box::new(Workspace { decoder, meanings: std::array::from_fn(|symbol| symbol as u8) })
        });
        let guess = workspace.decoder.guess(8 * piece.bytes.start..8 * piece.bytes.end);
        let decoding = Decoding { piece, workspace, spares: Arc::clone(&spares) };
        start.then(move |start| _ = decoding.begin(start, guess));
    }
}

impl Decoding {
    fn begin(mut self, Start { bit, window }: Start, guess: Option<(u64, Stop)>) -> Option<()> {
        let stop = match guess {
            Some((start, stop)) if start == bit => stop,
            _ => self.workspace.decoder.decode_from(bit, 8 * self.piece.bytes.end)?,
        };
        self.send(window, stop)
    }

    fn resume(mut self, window: Vec<u8>) -> Option<()> {
        let stop = self.workspace.decoder.decode_more(8 * self.piece.bytes.end)?;
        self.send(window, stop)
    }

    /// Sends the text of what was decoded last, which follows `window`.
    fn send(mut self, mut window: Vec<u8>, stop: Stop) -> Option<()> {
        let Workspace { decoder, meanings } = &mut *self.workspace;
        meanings[WINDOW..].copy_from_slice(&window);
        window.clear();
        resolve(decoder.last_window(), meanings, &mut window);
        // The next piece needs this, so it comes before the text.
        if stop == Stop::Goal {
            self.piece.to_next.give(Start { bit: decoder.place(), window: mem::take(&mut window) });
        }
        let mut text = mem::take(&mut self.piece.spare);
        let checksums = resolve_members(decoder, meanings, &mut text);
        let mut part = Part { text, checksums, stop, end_byte: decoder.place() / 8, rest: None };
        let to_reader = self.piece.to_reader.clone();
        match stop {
            Stop::Full => part.rest = Some(Box::new(move || _ = self.resume(window))),
            _ => self.spares.lock().push(self.workspace),
        }
        to_reader.send(part).ok()
    }
}

/// Replaces `text` with what the decoder holds.
fn resolve_members(decoder: &Decoder, meanings: &Meanings, text: &mut Vec<u8>) -> Vec<Checksum> {
    let symbols = decoder.symbols();
    text.clear();
    text.reserve_exact(symbols.len());
    let ended = decoder.member_ends().iter().map(|&(end, trailer)| (end, Some(trailer)));
    let resolve_up_to = |(end, trailer)| {
        let mut checksum = Checksum::default();
        for stretch in symbols[text.len()..end].chunks(STRETCH) {
            resolve(stretch, meanings, text);
            checksum.add(&text[text.len() - stretch.len()..]);
        }
        checksum.trailer = trailer;
        checksum
    };
    ended.chain([(symbols.len(), None)]).map(resolve_up_to).collect()
}

fn resolve(symbols: &[u16], meanings: &Meanings, text: &mut Vec<u8>) {
    text.extend(symbols.iter().map(|&symbol| meanings[usize::from(symbol)]));
}
