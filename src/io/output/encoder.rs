//! Compression, as an output's name asks for it.

use std::io::{self, BufWriter, Write};
use std::num::NonZero;

use super::bgzf::BgzfWriter;
use super::named::Compression;
use super::sink::Sink;

const BUFFER_BYTES: usize = 256 << 10;

pub enum Encoder {
    Plain(BufWriter<Sink>),
    Gzip(Box<BgzfWriter>),
    Zstd(zstd::Encoder<'static, Sink>),
}

impl Encoder {
    pub fn new(sink: Sink, compression: Compression, threads: NonZero<usize>) -> io::Result<Self> {
        Ok(if compression == Compression::Gzip {
            Self::Gzip(BgzfWriter::new(sink, threads)?.into())
        } else if compression == Compression::Zstd {
            let mut encoder = zstd::Encoder::new(sink, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            encoder.multithread(threads.get() as u32)?;
            Self::Zstd(encoder)
        } else {
            Self::Plain(BufWriter::with_capacity(BUFFER_BYTES, sink))
        })
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(writer) => writer,
            Self::Gzip(writer) => writer,
            Self::Zstd(writer) => writer,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        let sink = match self {
            Self::Plain(writer) => writer.into_inner()?,
            Self::Gzip(writer) => writer.finish()?,
            Self::Zstd(writer) => writer.finish()?,
        };
        sink.finish()
    }
}
