-- The tables of postgres-archive.json, for a database in UTF-8.

CREATE TABLE messages (
	id          text PRIMARY KEY, -- The item's id. Message-IDs can be missing or shared.
	account     text NOT NULL,
	message_id  text,
	sender      text,
	subject     text NOT NULL,
	sent_at     timestamptz,
	raw         bytea NOT NULL,
	status      text NOT NULL DEFAULT 'NEW', -- Then LOADED, or ERROR: and the reason.
	archived_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON messages (account) WHERE status = 'NEW';

CREATE TABLE recipients (
	message  text REFERENCES messages ON DELETE CASCADE,
	position integer,
	field    text NOT NULL, -- to, cc or bcc
	name     text NOT NULL,
	address  text NOT NULL,
	PRIMARY KEY (message, position)
);

CREATE TABLE body_parts (
	message      text REFERENCES messages ON DELETE CASCADE,
	position     integer,
	content_type text NOT NULL,
	content      text NOT NULL,
	PRIMARY KEY (message, position)
);

CREATE TABLE attachments (
	message      text REFERENCES messages ON DELETE CASCADE,
	position     integer,
	file_name    text NOT NULL,
	content_type text NOT NULL,
	content      bytea NOT NULL,
	PRIMARY KEY (message, position)
);

-- Stores one email in all four tables. False, and no change, if its id is already there.
CREATE FUNCTION archive_email(email jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO messages (id, account, message_id, sender, subject, sent_at, raw)
	VALUES (
		email->>'id',
		email->>'account',
		nullif(email->>'messageId', ''),
		nullif(email->>'from', ''),
		email->>'subject',
		(email->>'sentDate')::timestamptz,
		decode(email->>'raw', 'base64')
	)
	ON CONFLICT (id) DO NOTHING;
	IF NOT FOUND THEN
		RETURN false;
	END IF;

	INSERT INTO recipients
	SELECT email->>'id', n, one->>'field', one->>'name', one->>'address'
	FROM jsonb_array_elements(email->'recipients') WITH ORDINALITY AS list (one, n);

	INSERT INTO body_parts
	SELECT email->>'id', n, one->>'contentType', one->>'content'
	FROM jsonb_array_elements(email->'bodyParts') WITH ORDINALITY AS list (one, n);

	INSERT INTO attachments
	SELECT email->>'id', n, one->>'fileName', one->>'contentType', decode(one->>'content', 'base64')
	FROM jsonb_array_elements(email->'files') WITH ORDINALITY AS list (one, n);

	RETURN true;
END
$$;
