//! Tokens. They are random, so a plain hash of one gives nothing away.

use std::io;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::Storage;
use crate::{Error, Result, id};

/// What is known of a token, which is not the token itself.
pub struct Token {
    pub name: String,
    /// Whether it may have commits built, which runs their CMake on a worker.
    pub may_build: bool,
}

impl Storage {
    /// Makes a token. Only its hash is kept, so `show` is the one chance to see it, and there is no
    /// token unless that succeeds.
    pub async fn create_token(
        &self,
        Token { name, may_build }: &Token,
        show: impl FnOnce(&str) -> io::Result<()>,
    ) -> Result<()> {
        if name.is_empty() || name.len() > 100 || name.contains(char::is_control) {
            let problem = "a token's name must be one line of 1 to 100 bytes";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let token = format!("repro_{}{}", id::random(), id::random());
        let sql =
            "INSERT INTO tokens (name, hash, may_build) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let insert = self.database.query(sql).bind(name).bind(id::hash(&token));
        let insert = insert.bind(i64::from(*may_build));
        let mut transaction = self.database.writer.begin().await?;
        if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Error::Invalid(format!(
                "there is a token named {name:?} already; revoke it or choose another name"
            )));
        }
        show(&token).map_err(Error::io("print the token, so none was made"))?;
        Ok(transaction.commit().await?)
    }

    /// Says whether there was such a token.
    pub async fn revoke_token(&self, name: &str) -> Result<bool> {
        let delete = self.database.query("DELETE FROM tokens WHERE name = $1");
        let deleted = delete.bind(name).execute(&self.database.writer).await?;
        Ok(deleted.rows_affected() > 0)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let select = self
            .database
            .query("SELECT name, may_build FROM tokens ORDER BY name");
        let rows = select.fetch_all(&self.database.reader).await?;
        Ok(rows.iter().map(Token::read).collect())
    }

    pub(crate) async fn token(&self, token: &str) -> Result<Option<Token>> {
        let select = self
            .database
            .query("SELECT name, may_build FROM tokens WHERE hash = $1");
        let row = select
            .bind(id::hash(token))
            .fetch_optional(&self.database.reader);
        Ok(row.await?.as_ref().map(Token::read))
    }
}

impl Token {
    fn read(row: &AnyRow) -> Self {
        Self {
            name: row.get(0),
            may_build: row.get::<i64, _>(1) > 0,
        }
    }
}
