"""The demo: audit, optimize and audit on a made-up lake of every kind, beside a running job."""
