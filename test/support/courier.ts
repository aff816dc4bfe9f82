import { chown, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { startInNamespace } from './debianServers';
import { freePort } from './freePort';

const PASSWORD = 'courier-secret';
const COURIER_ID = 2002;

/** Debian's settings, with the accounts in a file of their own. */
const script = (users: string[], ports: { imap: number; pop3: number; plain: number }) => `
account courier ${COURIER_ID}
cp -a "$ROOT"/etc/{courier,gamin} /etc/
mkdir -p /run/courier/authdaemon
digest=$(openssl passwd -1 ${PASSWORD})
for user in ${users.join(' ')}; do
	mkdir -p "$DIR/home/$user/Maildir"/{cur,new,tmp}
	printf '%s\\tuid=${COURIER_ID}|gid=${COURIER_ID}|home=%s|systempw=%s\\n' "$user" "$DIR/home/$user" "$digest"
done > /etc/courier/userdb
chown -R courier: "$DIR/home"
chmod 600 /etc/courier/userdb
makeuserdb
cat "$DIR/key.pem" <(echo) "$DIR/cert.pem" > "$DIR/both.pem"
sed -i 's/^authmodulelist=.*/authmodulelist="authuserdb"/' /etc/courier/authdaemonrc
set -a
for settings in authdaemonrc imapd-ssl imapd pop3d; do . /etc/courier/$settings; done
TLS_CERTFILE=$DIR/both.pem
unset TLS_CACHEFILE TLS_DHPARAMS
/usr/lib/courier/courier-authlib/authdaemond &
until [ -S /run/courier/authdaemon/socket ]; do sleep 0.05; done
serve() { couriertcpd -address=127.0.0.1 -nodnslookup -noidentlookup -maxprocs=40 "$@" Maildir & }
TLS='/usr/bin/couriertls -server -tcpd'
LIB=/usr/lib/courier/courier
IMAP_TLS=1 serve -maxperip=20 ${ports.imap} $TLS $LIB/imaplogin /usr/bin/imapd
POP3_TLS=1 serve -maxperip=4 ${ports.pop3} $TLS $LIB/courierpop3login $LIB/courierpop3d
serve -maxperip=20 ${ports.plain} $LIB/imaplogin /usr/bin/imapd
wait`;

/** A real Courier with IMAP and POP3 over TLS on free loopback ports. */
export async function startCourier(users: string[]) {
	const ports = { imap: await freePort(), pop3: await freePort(), plain: await freePort() };
	const server = await startInNamespace('courier', script(users, ports), {
		readyPort: ports.plain,
	});
	/** As a mail server would. Courier does not mark email that was added by APPEND as recent. */
	async function deliver(user: string, mail: Buffer) {
		const name = `${Date.now()}.test`;
		const [draft, final] = ['tmp', 'new'].map((part) =>
			join(server.folder, 'home', user, 'Maildir', part, name),
		);
		await writeFile(draft, mail.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
		await chown(draft, COURIER_ID, COURIER_ID);
		await rename(draft, final);
	}
	return { ...server, ports, password: PASSWORD, deliver };
}
