import { startInNamespace } from './debianServers';
import { freePort } from './freePort';

const PASSWORD = 'cyrus-secret';

/**
 * As on Debian, folders have names such as `INBOX.Folder`, and without idled IDLE tells of email
 * late. Debian's minute between two POP3 sign-ins is left out, as the tests would sit it out.
 */
const imapdConf = (folder: string) => `
configdirectory: ${folder}/conf
defaultpartition: default
partition-default: ${folder}/spool
sievedir: ${folder}/sieve
servername: mail.example.test
allowplaintext: yes
sasl_pwcheck_method: auxprop
sasl_sasldb_path: ${folder}/sasldb2
tls_server_cert: ${folder}/cert.pem
tls_server_key: ${folder}/key.pem
autocreate_quota: 0
altnamespace: no
unixhierarchysep: no
`;

const cyrusConf = (ports: { imap: number; pop3: number; plain: number }) => `
START {
	recover cmd="/usr/lib/cyrus/bin/ctl_cyrusdb -r"
}
SERVICES {
	imaps cmd="imapd -s" listen="127.0.0.1:${ports.imap}" proto="tcp4"
	pop3s cmd="pop3d -s" listen="127.0.0.1:${ports.pop3}" proto="tcp4"
	imap cmd="imapd" listen="127.0.0.1:${ports.plain}" proto="tcp4"
}
`;

const script = (users: string[]) => `
account cyrus 2001 8
mkdir -p "$DIR"/{conf/{db,proc,socket,lock},spool,sieve}
cp "$DIR"/{imapd,cyrus}.conf /etc
for user in ${users.join(' ')}; do
	echo ${PASSWORD} | saslpasswd2 -p -c -f "$DIR/sasldb2" -u mail.example.test "$user"
done
chown -R cyrus "$DIR"/{conf,spool,sieve,sasldb2}
/usr/lib/cyrus/bin/master -D -p "$DIR/conf/master.pid"`;

/** A real Cyrus with IMAP and POP3 over TLS on free loopback ports. */
export async function startCyrus(users: string[]) {
	const ports = { imap: await freePort(), pop3: await freePort(), plain: await freePort() };
	const server = await startInNamespace('cyrus', script(users), {
		readyPort: ports.plain,
		files: (folder) => ({ 'imapd.conf': imapdConf(folder), 'cyrus.conf': cyrusConf(ports) }),
	});
	return { ...server, ports, password: PASSWORD };
}
