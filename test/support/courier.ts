import { startInNamespace } from './debianServers';
import { freePort } from './freePort';

const PASSWORD = 'courier-secret';

/** Debian's settings, with the accounts in a file of their own. */
const script = (users: string[], ports: { imap: number; pop3: number; plain: number }) => `
account courier 2002
cp -a "$ROOT"/etc/{courier,gamin} /etc/
mkdir -p /run/courier/authdaemon
digest=$(openssl passwd -1 ${PASSWORD})
for user in ${users.join(' ')}; do
	mkdir -p "$DIR/home/$user/Maildir"/{cur,new,tmp}
	printf '%s\\tuid=2002|gid=2002|home=%s|systempw=%s\\n' "$user" "$DIR/home/$user" "$digest"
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
	return { ...server, ports, password: PASSWORD };
}
