//! Streams an image's layers from its registry into a file table.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use futures::TryStreamExt;
use tokio::sync::mpsc;

use super::image::{LARGEST_CONFIG, RemoteImage, Result, fault};
use crate::json::Value;
use crate::model::cluster::image::{ContentsUnread, ImageContents};
use crate::sources::images::layer;

/// The most compressed bytes that are downloaded, for one image and for one run.
const LARGEST_IMAGE: u64 = 1 << 30;
const MOST_DOWNLOADED: u64 = 8 << 30;
const CHUNKS_IN_FLIGHT: usize = 16;

impl RemoteImage<'_> {
    /// The image's files, for the first of `architectures` that it has. `downloaded` counts the
    /// bytes of the whole run.
    pub(super) async fn contents(
        &self,
        architectures: &[String],
        downloaded: &AtomicU64,
    ) -> Result<std::result::Result<ImageContents, ContentsUnread>> {
        let mut manifest = self.raw_manifest(&self.top_digest().await?).await?;
        if let Some(entries) = manifest["manifests"].as_array() {
            let suits = |entry: &&Value, wanted: &str| {
                entry["platform"]["os"] == "linux" && entry["platform"]["architecture"] == wanted
            };
            let entry = architectures.iter().find_map(|wanted| entries.iter().find(|entry| suits(entry, wanted)));
            let entry =
                entry.ok_or_else(|| fault(format!("it has no Linux image for {}", architectures.join(" or "))))?;
            manifest = self.raw_manifest(entry["digest"].text()).await?;
        }
        let layers = manifest["layers"].items();
        let size = layers.iter().map(|layer| layer["size"].as_u64().unwrap_or(0)).fold(0, u64::saturating_add);
        if size > LARGEST_IMAGE {
            return Ok(Err(ContentsUnread::Skipped(format!("it is over the limit of {} GiB", LARGEST_IMAGE >> 30))));
        } else if downloaded.fetch_add(size, Ordering::Relaxed) + size > MOST_DOWNLOADED {
            return Ok(Err(ContentsUnread::Skipped(format!(
                "one run downloads at most {} GiB",
                MOST_DOWNLOADED >> 30
            ))));
        }
        let mut config = Vec::new();
        self.blob(manifest["config"]["digest"].text(), LARGEST_CONFIG, &mut config).await?;
        let config = serde_json::from_slice::<Value>(&config)?.remove(&["config"]).unwrap_or_default();
        let mut contents = ImageContents { config, ..ImageContents::default() };
        for layer in layers {
            match self.stack(layer, contents).await? {
                Ok(grown) => contents = grown,
                unread => return Ok(unread),
            }
        }
        Ok(Ok(contents))
    }

    async fn stack(
        &self,
        descriptor: &Value,
        mut contents: ImageContents,
    ) -> Result<std::result::Result<ImageContents, ContentsUnread>> {
        let digest = descriptor["digest"].text();
        let mut room = descriptor["size"].as_u64().unwrap_or(0);
        let (sender, chunks) = mpsc::channel(CHUNKS_IN_FLIGHT);
        let reader = ChunkReader { chunks, current: io::Cursor::default() };
        let reading = tokio::task::spawn_blocking(move || layer::stack(reader, &mut contents).map(|()| contents));
        let mut stream =
            self.logged("GET blob", digest, self.client.pull_blob_stream(&self.at(digest)?, digest)).await?;
        // The reader may stop early, and the digest is checked only at the very end.
        while let Some(chunk) = stream.try_next().await? {
            room = room
                .checked_sub(chunk.len() as u64)
                .ok_or_else(|| fault("a layer is larger than its manifest says"))?;
            sender.send(chunk.to_vec()).await.ok();
        }
        drop(sender);
        Ok(reading.await.map_err(io::Error::other)?)
    }
}

/// A blocking reader of the chunks that an async download sends it.
struct ChunkReader {
    chunks: mpsc::Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Read for ChunkReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Some(chunk) = self.chunks.blocking_recv() else { return Ok(0) };
            self.current = io::Cursor::new(chunk);
        }
        self.current.read(buffer)
    }
}
