//! The bundles' files, in a folder or in an S3 bucket.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, GetResult, ObjectStore, ObjectStoreExt};

use crate::{Error, Result};

#[derive(Clone)]
pub struct Blobs(Arc<dyn ObjectStore>);

/// The library gives a whole request 30 s, which is too little for a large bundle on a slow line.
/// The read timeout also covers the wait for a reply's start, and so all of an upload.
const S3_TIMEOUTS: [(&str, ClientConfigKey, &str); 2] = [
    ("AWS_TIMEOUT", ClientConfigKey::Timeout, "1h"),
    ("AWS_READ_TIMEOUT", ClientConfigKey::ReadTimeout, "5m"),
];

impl Blobs {
    /// `place` is `s3://BUCKET/PREFIX`, or a folder.
    pub fn open(place: &str) -> Result<Self> {
        match place.split_once("://") {
            None => Self::in_folder(Path::new(place)),
            Some(("s3", path)) => {
                let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
                let mut store = AmazonS3Builder::from_env().with_bucket_name(bucket);
                for (variable, key, default) in S3_TIMEOUTS {
                    let value = std::env::var(variable).unwrap_or(default.to_owned());
                    store = store.with_config(AmazonS3ConfigKey::Client(key), value);
                }
                Ok(Self(Arc::new(PrefixStore::new(store.build()?, prefix))))
            }
            Some((scheme, _)) => Err(Error::Invalid(format!(
                "bundles cannot be kept at {scheme}://; name a folder or s3://BUCKET/PREFIX"
            ))),
        }
    }

    pub fn in_folder(folder: &Path) -> Result<Self> {
        let store = LocalFileSystem::new_with_prefix(private_folder(folder)?)?;
        Ok(Self(Arc::new(store.with_fsync(true))))
    }

    /// Asks for a bundle that cannot exist, which needs no permission beyond reading.
    pub async fn check(&self) -> Result<()> {
        let Err(error) = self.0.get(&location("none")).await else {
            return Ok(());
        };
        // S3 has one status for several causes, and only the code in the body tells them apart.
        let has_code = |code| error.to_string().contains(code);
        match error {
            _ if has_code("NoSuchBucket") => Err(Error::NoBucket),
            object_store::Error::NotFound { .. } => Ok(()),
            // A key that may not list the bucket is not told which objects are absent.
            _ if has_code("AccessDenied") => Ok(()),
            _ => Err(error.into()),
        }
    }

    pub async fn get(&self, id: &str) -> Result<GetResult> {
        match self.0.get(&location(id)).await {
            Err(object_store::Error::NotFound { .. }) => Err(Error::LostBundle),
            found => Ok(found?),
        }
    }

    pub async fn has(&self, id: &str) -> bool {
        self.0.head(&location(id)).await.is_ok()
    }

    /// Whether the file is there, can be read and has exactly these bytes.
    pub async fn holds(&self, id: &str, bytes: &[u8]) -> bool {
        match self.get(id).await {
            Ok(found) => found.bytes().await.is_ok_and(|stored| stored == bytes),
            Err(_) => false,
        }
    }

    pub async fn put(&self, id: &str, bytes: Bytes) -> Result<()> {
        self.0.put(&location(id), bytes.into()).await?;
        Ok(())
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        match self.0.delete(&location(id)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

fn location(id: &str) -> object_store::path::Path {
    format!("bundles/{id}.tar.zst").into()
}

/// Creates `folder` for this user alone, unless it is there, and gives its absolute path.
pub fn private_folder(folder: &Path) -> Result<PathBuf> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created
        .and_then(|()| folder.canonicalize())
        .map_err(Error::io(format!("create {}", folder.display())))
}
