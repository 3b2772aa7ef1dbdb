//! Installs the real programs from npm, once for each version, under `target`.

use std::path::{Path, PathBuf};
use std::process::Command;

const PINNED_CLAUDE: &str = "2.1.358";

pub fn claude_version() -> String {
    std::env::var("TEST_CLAUDE_VERSION").unwrap_or_else(|_| PINNED_CLAUDE.to_owned())
}

pub fn is_pinned_claude() -> bool {
    claude_version() == PINNED_CLAUDE
}

pub fn bun() -> PathBuf {
    install(&format!("@oven/bun-{}", platform().replace("arm64", "aarch64")), "1.5.0").join("bin/bun")
}

pub fn claude() -> PathBuf {
    install(&format!("@anthropic-ai/claude-code-{}", platform()), &claude_version()).join("claude")
}

pub fn platform() -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    format!("{system}-{processor}")
}

/// The package's folder.
pub fn install(package: &str, version: &str) -> PathBuf {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{version}", package.replace(['@', '/'], "_")));
    std::fs::create_dir_all(&prefix).unwrap();
    let lock = std::fs::File::create(prefix.join("lock")).unwrap();
    lock.lock().unwrap();
    if !prefix.join("installed").exists() {
        let output = Command::new("npm")
            .args(["install", "--no-save", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"])
            .arg(&prefix)
            .arg(format!("{package}@{version}"))
            .output()
            .expect("the stories need `npm`, to install the real programs that they test against");
        assert!(
            output.status.success(),
            "npm cannot install {package}@{version}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        std::fs::write(prefix.join("installed"), "").unwrap();
    }
    prefix.join("node_modules").join(package)
}
