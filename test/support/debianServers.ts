import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { certificates } from './certificates';
import { cached } from './n8n/cache';
import { temporaryFolder } from './services/cleanUp';
import { answers, Service } from './services/Service';

/** Only root can make the mounts that these servers run on. */
export const canRunDebianServers = process.getuid?.() === 0;

/** They conflict with Dovecot's and Postfix's packages, so they are unpacked and not installed. */
const PACKAGES = {
	courier: 'courier-imap courier-pop courier-authlib-userdb gamin',
	cyrus: 'cyrus-imapd cyrus-pop3d sasl2-bin libsasl2-modules',
	exim: 'exim4-daemon-light',
	opensmtpd: 'opensmtpd',
};

const UNPACK = `
mkdir debs root
(cd debs; apt-get download -qq -o APT::Sandbox::User=root "$@")
for deb in debs/*.deb; do dpkg -x "$deb" root; done
for place in bin sbin lib; do
	if [ -d root/$place ]; then mkdir -p root/usr/$place; cp -a root/$place/. root/usr/$place; fi
done
rm -rf debs root/bin root/sbin root/lib
chmod 755 .`;

/** Lays the packages over /usr, and sends every write to the system's folders elsewhere. */
const PRELUDE = `
mkdir -p "$DIR"/etc "$DIR"/etc.work
mount -t overlay overlay -o "lowerdir=$ROOT/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$DIR/etc,workdir=$DIR/etc.work" /etc
for place in /run /var/spool /var/lib /var/mail /var/log; do
	mount -t tmpfs -o mode=755 tmpfs $place
done
echo "127.0.0.1 $(hostname) mail.example.test" >> /etc/hosts
account() {
	echo "$1:x:$2:\${3:-$2}::\${4:-/nonexistent}:/bin/sh" >> /etc/passwd
	echo "$1:x:$2:" >> /etc/group
}`;

const NAMESPACES = ['--mount', '--pid', '--fork', '--mount-proc', '--kill-child'];
const PATH = '/usr/sbin:/usr/bin:/sbin:/bin';

const run = promisify(execFile);

/** Unpacks the server's packages, and those of their dependencies that this machine lacks. */
async function unpack(name: keyof typeof PACKAGES) {
	const simulate = ['install', '--simulate', '--reinstall', '--no-install-recommends'];
	const { stdout } = await run('apt-get', [...simulate, ...PACKAGES[name].split(' ')]);
	const packages = Array.from(stdout.matchAll(/^Inst (\S+)/gm), ([, missing]) => missing);
	const folder = await cached(`${name}-${hash('sha256', packages.join()).slice(0, 8)}`, (cwd) =>
		run('bash', ['-ec', UNPACK, 'unpack', ...packages], { cwd }),
	);
	return join(folder, 'root');
}

/**
 * Runs a bash script, which must stay in the foreground, in mount and PID namespaces of its own
 * that hold the server's packages. The machine is not changed, and `close` ends all that it began.
 *
 * The script has `$DIR` (its folder, with `cert.pem`, `key.pem` and the `files`), `$ROOT` (the
 * unpacked packages) and `account NAME UID [GID] [HOME]`, which adds a system account.
 */
export async function startInNamespace(
	name: keyof typeof PACKAGES,
	script: string,
	options: { readyPort: number; files?: (folder: string) => Record<string, string> },
) {
	const ROOT = await unpack(name);
	const folder = await temporaryFolder(name);
	await chmod(folder, 0o755);
	const { ca, cert, key } = await certificates();
	const files = { 'cert.pem': cert, 'key.pem': key, ...options.files?.(folder) };
	for (const [file, text] of Object.entries(files)) {
		await writeFile(join(folder, file), text, { mode: 0o644 });
	}
	const service = new Service(
		'unshare',
		[...NAMESPACES, 'bash', '-ec', `${PRELUDE}\n${script}`],
		{ env: { PATH, ROOT, DIR: folder } },
		() => answers(options.readyPort),
	);
	await service.start();
	return {
		folder,
		ca,
		service,
		async close() {
			await service.kill();
			await rm(folder, { recursive: true, force: true, maxRetries: 3 });
		},
	};
}
