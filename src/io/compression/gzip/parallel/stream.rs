//! Pieces of ordinary gzip, which are decoded before it is known where they start.

use std::fs::File;
use std::mem;

use crossbeam_channel::Receiver;

use super::Plan;
use super::piece::{Checksum, Part, Piece, Start};
use crate::io::compression::gzip::deflate::WINDOW;
use crate::io::compression::gzip::midstream::{Decoder, Stop};

/// Text is summed after this much, while it is in the cache.
const STRETCH: usize = 16 << 10;

/// The byte that each symbol stands for.
type Meanings = [u8; 1 << 16];

pub fn inflate(file: &File, plan: Plan, pieces: Receiver<Piece>) {
    let mut decoder = Decoder::new(file, plan.file_bytes, plan.most_text_bytes(), plan.simd);
    let mut meanings: Meanings = std::array::from_fn(|symbol| symbol as u8);
    for piece in pieces {
        inflate_piece(&mut decoder, &mut meanings, piece);
    }
}

fn inflate_piece(decoder: &mut Decoder, meanings: &mut Meanings, mut piece: Piece) -> Option<()> {
    let goal = 8 * piece.bytes.end;
    let guess = decoder.guess(8 * piece.bytes.start..goal);
    let Start { bit, mut window } = piece.start.recv().ok()?;
    let mut stop = match guess {
        Some((start, stop)) if start == bit => stop,
        _ => decoder.decode_from(bit, goal)?,
    };
    loop {
        meanings[WINDOW..].copy_from_slice(&window);
        window.clear();
        resolve(decoder.last_window(), meanings, &mut window);
        // The next piece waits for this, so it comes before the text.
        if stop == Stop::Goal {
            let _ =
                piece.to_next.send(Start { bit: decoder.place(), window: mem::take(&mut window) });
        }
        let mut text = mem::take(&mut piece.spare);
        let checksums = resolve_members(decoder, meanings, &mut text);
        piece.to_reader.send(Part { text, checksums, stop, end_byte: decoder.place() / 8 }).ok()?;
        if stop != Stop::Full {
            return Some(());
        }
        stop = decoder.decode_more(goal)?;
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
