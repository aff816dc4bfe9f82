import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

import { startInNamespace } from './debianServers';
import { freePort } from './freePort';
import { startPostfix } from './postfix';
import { startSmtpServer } from './smtpServer';

/**
 * A real SMTP server on loopback with its default limits. It keeps the email for example.test and
 * relays nothing. It knows no recipient that begins with `unknown`, and refuses the sender `banned@`.
 */
export interface SendingServer {
	/** The data of a `mailroomSmtpApi` credential. */
	credential: Record<string, unknown> & { port: number };
	/** One entry for each copy that has been delivered. */
	delivered(): Promise<Array<{ to: string; raw: Buffer }>>;
	close(): Promise<unknown>;
}

export const EXIM_PASSWORD = 'exim-secret';

const local = { provider: 'custom', host: '127.0.0.1' };

async function readMaildir(maildir: string, recipientHeader: string) {
	const names = await readdir(join(maildir, 'new')).catch(() => []);
	const raws = await Promise.all(names.map((name) => readFile(join(maildir, 'new', name))));
	const recipient = RegExp(`^${recipientHeader}: (\\S+)`, 'im');
	return raws.map((raw) => ({ to: recipient.exec(String(raw))![1], raw }));
}

export async function startSendingPostfix() {
	const store = await startSmtpServer({ server: { lmtp: true, authOptional: true } });
	const postfix = await startPostfix(store.port);
	return {
		...postfix,
		delivered: async () =>
			store.mails.flatMap(({ to, raw }) => to.map((one) => ({ to: one, raw }))),
		close: () => Promise.all([postfix.close(), store.stop()]),
	};
}

const eximConf = (folder: string, port: number, cramPort: number) => `
primary_hostname = mail.example.test
helo_lookup_domains =
local_interfaces = 127.0.0.1
daemon_smtp_ports = ${port} : ${cramPort}
tls_certificate = ${folder}/cert.pem
tls_privatekey = ${folder}/key.pem
spool_directory = ${folder}/spool
log_file_path = ${folder}/spool/%slog
keep_environment =
# By default all but a connection's first 10 emails wait for the next queue run.
smtp_accept_queue_per_connection = 0
acl_smtp_mail = mail
acl_smtp_rcpt = rcpt

begin acl
mail:
  deny senders = banned@example.test
  accept
rcpt:
  deny !authenticated = *
  deny local_parts = ^unknown.*
       message = Unrouteable address
  accept control = submission/sender_retain

begin routers
all:
  driver = accept
  transport = store

begin transports
store:
  driver = appendfile
  directory = ${folder}/mail
  maildir_format
  envelope_to_add
  user = Debian-exim

begin authenticators
PLAIN:
  driver = plaintext
  server_advertise_condition = \${if ={$received_port}{${port}}}
  server_prompts = :
  server_condition = \${if eq{$auth3}{${EXIM_PASSWORD}}}
cram:
  driver = cram_md5
  public_name = CRAM-MD5
  server_advertise_condition = \${if ={$received_port}{${cramPort}}}
  server_secret = ${EXIM_PASSWORD}
`;

/** With STARTTLS and AUTH PLAIN. On `cramPort` it offers only CRAM-MD5. */
export async function startExim() {
	const [port, cramPort] = [await freePort(), await freePort()];
	const script = `
		account Debian-exim 2003
		mkdir -p "$DIR"/{spool,mail} /etc/exim4
		chown Debian-exim: "$DIR"/{spool,mail}
		cp "$DIR/exim4.conf" /etc/exim4
		exim4 -bdf`;
	const { folder, ca, close } = await startInNamespace('exim', script, {
		readyPort: port,
		files: (place) => ({ 'exim4.conf': eximConf(place, port, cramPort) }),
	});
	const signIn = { user: 'shop', password: EXIM_PASSWORD };
	return {
		credential: { ...local, port, security: 'starttls', caCertificate: ca, ...signIn },
		cramPort,
		delivered: () => readMaildir(join(folder, 'mail'), 'Envelope-to'),
		close,
	};
}

const smtpdConf = (folder: string, port: number) => `
table users { "@example.test" = "vmail" }
listen on 127.0.0.1 port ${port} hostname mail.example.test
action store maildir "${folder}/mail" virtual <users>
match from any for any mail-from "banned@example.test" reject
match from any for any rcpt-to regex "^unknown" reject
match from any for domain example.test action store
`;

/** Without TLS and sign-in: Debian 12's build fails every handshake. */
export async function startOpenSmtpd() {
	const port = await freePort();
	const script = `
		account opensmtpd 2004 2004 /var/lib/opensmtpd/empty
		account opensmtpq 2005 2005 /var/lib/opensmtpd/empty
		account vmail 2006 2006 "$DIR/mail"
		mkdir -p /var/lib/opensmtpd/empty "$DIR/mail"
		chown vmail: "$DIR/mail"
		smtpd -d -f "$DIR/smtpd.conf"`;
	const { folder, close } = await startInNamespace('opensmtpd', script, {
		readyPort: port,
		files: (place) => ({ 'smtpd.conf': smtpdConf(place, port) }),
	});
	return {
		credential: { ...local, port, security: 'none', login: 'none' },
		delivered: () => readMaildir(join(folder, 'mail'), 'Delivered-To'),
		close,
	};
}
