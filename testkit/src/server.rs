//! A loopback server of static files that misbehaves on request.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// How one request goes wrong.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Status(u16),
    /// The connection closes before any answer.
    Drop,
    /// The connection closes after this many bytes of the file.
    CutAfter(usize),
    /// The connection stays open and silent after this many bytes of the file.
    StallAfter(usize),
    /// The whole file is sent, whatever range was asked for.
    IgnoreRange,
}

pub struct FileServer {
    /// With no `/` at its end.
    pub address: String,
    folder: PathBuf,
    faults: Mutex<VecDeque<Fault>>,
    requests: Mutex<Vec<String>>,
}

impl FileServer {
    /// Answers any method with the file of that path in `folder`.
    pub fn start(folder: impl Into<PathBuf>) -> Arc<Self> {
        Self::listen(folder.into(), None)
    }

    /// Serves HTTPS under a new private authority, whose certificate is `authority.pem` in `keys`.
    pub fn start_private(folder: impl Into<PathBuf>, keys: &Path) -> Arc<Self> {
        let signed = "-subj /CN=server -CA authority.pem -CAkey authority.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        for (name, more) in [("authority", "-subj /CN=authority"), ("server", signed)] {
            let arguments = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
                 -keyout {name}.key -out {name}.pem {more}"
            );
            let mut openssl = Command::new("openssl");
            let made = openssl
                .args(arguments.split(' '))
                .current_dir(keys)
                .output();
            let made = made.expect("openssl is installed");
            assert!(made.status.success(), "{made:?}");
        }
        let certificate = CertificateDer::from_pem_file(keys.join("server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(keys.join("server.key")).unwrap();
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key);
        Self::listen(folder.into(), Some(config.unwrap().into()))
    }

    /// Has the next requests go wrong in these ways, one each.
    pub fn misbehave(&self, faults: &[Fault]) {
        *self.faults.lock().unwrap() = faults.iter().copied().collect();
    }

    /// The requests so far, such as `GET /index.json` or `GET /pack from 100`.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn listen(folder: PathBuf, tls: Option<Arc<ServerConfig>>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let server = Arc::new(Self {
            address: format!("{scheme}://{}", listener.local_addr().unwrap()),
            folder,
            faults: Mutex::default(),
            requests: Mutex::default(),
        });
        let shared = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, tls) = (shared.clone(), tls.clone());
                std::thread::spawn(move || match tls.map(ServerConnection::new) {
                    Some(tls) => server.answer(StreamOwned::new(tls.unwrap(), stream)),
                    None => server.answer(stream),
                });
            }
        });
        server
    }

    fn answer(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let lines = (&mut stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let words = Vec::from_iter(head.iter().take(1).flat_map(|line| line.split(' ')));
        let [method, path, _] = words[..] else {
            return Ok(());
        };
        let number = |prefix: &str| {
            let value = head.iter().find_map(|line| line.strip_prefix(prefix))?;
            value.trim_end_matches('-').parse::<usize>().ok()
        };
        stream.read_exact(&mut vec![0; number("content-length: ").unwrap_or(0)])?;
        let range = number("range: bytes=");
        let from = range.map_or(String::new(), |start| format!(" from {start}"));
        self.requests
            .lock()
            .unwrap()
            .push(format!("{method} {path}{from}"));

        let fault = self.faults.lock().unwrap().pop_front();
        let (status, start, file) =
            match (fault, range, std::fs::read(self.folder.join(&path[1..]))) {
                (Some(Fault::Drop), ..) => return Ok(()),
                (Some(Fault::Status(status)), ..) => (status, 0, Vec::new()),
                (_, _, Err(_)) => (404, 0, Vec::new()),
                (Some(Fault::IgnoreRange), _, Ok(file)) | (_, None, Ok(file)) => (200, 0, file),
                (_, Some(start), Ok(file)) => (206, start, file),
            };
        let (size, stream) = (file.len(), stream.get_mut());
        write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n")?;
        if status == 206 {
            write!(
                stream,
                "Content-Range: bytes {start}-{}/{size}\r\n",
                size - 1
            )?;
        }
        write!(stream, "Content-Length: {}\r\n\r\n", size - start)?;
        let end = match fault {
            Some(Fault::CutAfter(end) | Fault::StallAfter(end)) => end.clamp(start, size),
            _ => size,
        };
        stream.write_all(&file[start..end])?;
        stream.flush()?;
        if let Some(Fault::StallAfter(_)) = fault {
            stream.read_to_end(&mut Vec::new())?;
        }
        Ok(())
    }
}
