import type { ImapServer } from './ImapServer';

/**
 * The first `stored` APPEND commands are carried out, and then the link breaks,
 * once. With `holdReplies`, it takes the replies to that whole batch along.
 */
export function breakLinkAfter(server: ImapServer, stored: number, then = () => {}) {
	let appends = 0;
	let broken: unknown;
	server.faults.command = ({ name }, client) => {
		if (name === 'APPEND' && appends++ === stored) {
			broken = client;
			client.socket.destroy();
			then();
		}
		return client === broken ? 'silence' : undefined;
	};
}
