import { execFileSync } from 'node:child_process';
import { chmod, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { freePort } from './freePort';
import { temporaryFolder } from './services/cleanUp';
import { answers, Service } from './services/Service';

/** Postfix's master process runs only as root. */
export const canRunPostfix = process.getuid?.() === 0;

export const POSTFIX_DOMAIN = 'example.test';
/** Accepted, and then bounced. */
export const BOUNCING_ADDRESS = `gone@${POSTFIX_DOMAIN}`;

const mainCf = (folder: string, lmtpPort: number) => `
compatibility_level = 3.6
queue_directory = ${folder}/queue
data_directory = ${folder}/data
maillog_file = ${folder}/log
maillog_file_prefixes = ${folder}
myhostname = postfix.${POSTFIX_DOMAIN}
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.1
mydestination =
alias_maps =
virtual_mailbox_domains = ${POSTFIX_DOMAIN}
virtual_transport = lmtp:inet:[127.0.0.1]:${lmtpPort}
transport_maps = inline:{ {${BOUNCING_ADDRESS} = error:5.1.1 No such user} }
default_transport = error:No relaying
relay_transport = error:No relaying
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_relay_restrictions = reject_unauth_destination
smtpd_sender_restrictions = check_sender_access inline:{ banned@${POSTFIX_DOMAIN}=REJECT }
smtpd_recipient_restrictions = check_recipient_access regexp:{ {/^unknown/ 550 5.1.1 User unknown} }
anvil_rate_time_unit = 2s
smtpd_reject_unlisted_recipient = no
smtpd_data_restrictions = reject_unauth_pipelining
smtpd_forbid_unauth_pipelining = yes
smtputf8_enable = no
in_flow_delay = 0
`;

// Without an smtp client among its services, this Postfix cannot send anything out.
const masterCf = (port: number, limitedPort: number) => `
127.0.0.1:${port} inet n - n - - smtpd
127.0.0.1:${limitedPort} inet n - n - - smtpd
  -o smtpd_client_message_rate_limit=5 -o smtpd_client_event_limit_exceptions=
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
error unix - - n - - error
retry unix - - n - - error
lmtp unix - - n - - lmtp
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
proxymap unix - - n - - proxymap
postlog unix-dgram n - n - 1 postlogd
`;

/** A Postfix of its own on loopback, which hands mail for one domain to an LMTP port. */
export async function startPostfix(lmtpPort: number) {
	const folder = await temporaryFolder('postfix');
	const [port, limitedPort] = [await freePort(), await freePort()];
	const config = join(folder, 'config');
	await chmod(folder, 0o755);
	await Promise.all([mkdir(config), mkdir(join(folder, 'queue'))]);
	await writeFile(join(config, 'main.cf'), mainCf(folder, lmtpPort));
	await writeFile(join(config, 'master.cf'), masterCf(port, limitedPort));
	// Makes the queue's directories.
	execFileSync('/usr/sbin/postfix', ['-c', config, 'check']);
	const daemons = execFileSync('/usr/sbin/postconf', ['-c', config, '-h', 'daemon_directory']);
	const master = join(String(daemons).trim(), 'master');
	const service = new Service(master, ['-c', config, '-d'], {}, () => answers(port));
	await service.start();
	return {
		credential: { provider: 'custom', host: '127.0.0.1', port, security: 'none', login: 'none' },
		/** Takes five emails in two seconds. */
		limitedPort,
		log: () => readFile(join(folder, 'log'), 'utf8'),
		close: () => service.stop(),
	};
}
