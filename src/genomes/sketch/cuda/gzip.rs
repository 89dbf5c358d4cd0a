//! From gzip FASTA files to their sketches without leaving the device, with `kernels/genomes/fasta.cu`.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use super::CudaSketcher;
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, assert_size, kernels};
use crate::genomes::sketch::{Census, Sketch, scores};
use crate::io::compression::cuda::FileInflater;
use crate::io::samples::paths::InputFile;
use crate::sequence::Composition;
use crate::sequence::assembly::{Assembly, PieceBuilder};

/// `TILE_BYTES` in the kernel.
const TILE_BYTES: usize = 32 << 10;
/// For a tile's lead-out, and the breaks after that.
const SPARE_WORDS: usize = 2;

/// `Tile` in the kernel: its file's text, its first byte, its words, and its file.
type Tile = [u32; 6];
/// `Census` in the kernel: records, letters, bases, G and C, and whether the file is odd.
type FileCensus = [u32; 5];
assert_size!(Tile, 24);
assert_size!(FileCensus, 20);

/// Sketches batches of whole files on one stream.
pub struct GzipSketcher {
    sketcher: CudaSketcher,
    inflater: FileInflater,
    kernel: CudaFunction,
    tiles: DeviceBuffer<Tile>,
    censuses: Mirror<FileCensus>,
    /// For each tile, the letters before its lead-out. A record starts with a break, which counts.
    tile_letters: Mirror<u32>,
    /// The codes and breaks of one file.
    downloaded: (Vec<u64>, Vec<u32>),
}

impl GzipSketcher {
    /// For batches whose files have up to `batch_bytes` in all.
    pub fn new(gpu: &Gpu, sketcher: CudaSketcher, batch_bytes: usize) -> Result<Self> {
        Ok(Self {
            inflater: FileInflater::new(gpu, &sketcher.stream, batch_bytes)?,
            kernel: gpu.load_function(kernels!("fasta"), "pack_fasta")?,
            tiles: sketcher.stream.allocate(0)?,
            censuses: sketcher.stream.mirror()?,
            tile_letters: sketcher.stream.mirror()?,
            downloaded: Default::default(),
            sketcher,
        })
    }

    /// The sketch of each file, unless it is anything but sound gzip of ordinary FASTA. If it
    /// `carries` its sequence, that is downloaded.
    pub fn sketch(&mut self, files: &[&InputFile], carries: bool) -> Result<Vec<Option<Sketch>>> {
        for file in files {
            let read = |bytes: &mut [u8]| {
                File::open(&file.path).and_then(|mut own| own.read_exact(bytes)).is_ok()
            };
            self.inflater.add(file.size.unwrap_or(0) as usize, read);
        }
        let texts = self.inflater.inflate(&mut self.sketcher.stream)?.into_iter();
        let texts = Vec::from_iter(texts.map(|text| text.filter(|text| !text.is_empty())));
        let (pieces, tiles) = self.pack(texts.iter().flatten())?;
        let buckets = self.sketcher.sequence.settings.buckets;
        let mut rows = vec![0; pieces.len() * buckets];
        self.sketcher.fill_rows(&pieces, &mut rows)?;

        let mut results = pieces.iter().zip(rows.chunks(buckets)).enumerate();
        let mut sketch = |text: Option<_>| {
            let Some((file, (words, row))) = text.and_then(|_| results.next()) else {
                return Ok(None);
            };
            let [records, bases, acgt, gc, 0] = self.censuses.host()[file] else { return Ok(None) };
            let composition = Composition { acgt: acgt.into(), gc: gc.into() };
            let census = Census { bases: bases.into(), records: records.into(), composition };
            let mut sketch =
                Sketch { census, registers: scores(row).collect(), ..Sketch::default() };
            if carries {
                sketch.carry(self.download(words, &tiles)?, row);
            }
            Ok(Some(sketch))
        };
        texts.into_iter().map(&mut sketch).collect()
    }

    /// The assembly of the file that was packed into these `words`.
    fn download(&mut self, words: &Range<usize>, tiles: &[Tile]) -> Result<Assembly> {
        let CudaSketcher { stream, sequence, .. } = &mut self.sketcher;
        let (codes, breaks) = &mut self.downloaded;
        codes.resize(words.len(), 0);
        breaks.resize(words.len(), 0);
        stream.download(&sequence.codes, words.start, codes)?;
        stream.download(&sequence.breaks, words.start, breaks)?;

        let first_word = |&[.., first_word, _, _]: &Tile| first_word as usize;
        let tile_at = |word| tiles.partition_point(|tile| first_word(tile) < word);
        let mut builder = PieceBuilder::default();
        let own = tile_at(words.start)..tile_at(words.end);
        for (tile, &letters) in tiles[own.clone()].iter().zip(&self.tile_letters.host()[own]) {
            let first = 32 * (first_word(tile) - words.start);
            builder.extend((codes, breaks), first..first + letters as usize);
        }
        Assembly::build(builder, false)
    }

    /// Packs `texts` into the sketcher's sequence, and returns the words of each, and all the tiles.
    fn pack<'a>(
        &mut self,
        texts: impl Iterator<Item = &'a Range<usize>>,
    ) -> Result<(Vec<Range<usize>>, Vec<Tile>)> {
        let (mut tiles, mut pieces, mut words) = (Vec::new(), Vec::new(), 0);
        for text in texts {
            let first_word = words;
            for first in (0..text.len()).step_by(TILE_BYTES) {
                let end_word = words + TILE_BYTES.min(text.len() - first) / 32 + SPARE_WORDS;
                tiles.push(
                    [text.start, text.len(), first, words, end_word, pieces.len()]
                        .map(|n| n as u32),
                );
                words = end_word;
            }
            pieces.push(first_word..words);
        }
        if tiles.is_empty() {
            return Ok((pieces, tiles));
        }
        let CudaSketcher { stream, sequence, .. } = &mut self.sketcher;
        stream.upload(&tiles, &mut self.tiles)?;
        stream.reserve(&mut sequence.codes, words + 1)?;
        stream.reserve(&mut sequence.breaks, words + 1)?;
        stream.zero(&mut self.censuses.device, pieces.len())?;
        stream.reserve(&mut self.tile_letters.device, tiles.len())?;
        let mut launch = stream.kernel(&self.kernel)?;
        launch.arg(&self.inflater.texts).arg(&self.tiles);
        launch.arg(&mut sequence.codes).arg(&mut sequence.breaks).arg(&mut self.censuses.device);
        launch.arg(&mut self.tile_letters.device);
        // SAFETY: the arguments are the kernel's. A tile reads only its file's text, and has a word
        // for each 32 bytes and those to spare.
        unsafe { launch.launch(Stream::shape((tiles.len(), 1), 32, 0)) }?;
        stream.fetch(&mut self.censuses, pieces.len())?;
        stream.fetch(&mut self.tile_letters, tiles.len())?;
        stream.wait()?;
        Ok((pieces, tiles))
    }
}
