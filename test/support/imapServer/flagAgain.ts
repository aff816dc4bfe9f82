import { waitFor } from '../waitFor';
import type { ImapServer } from './ImapServer';

/** Takes the flag off the inbox's first email until a trigger has seen that, and sets it again. */
export async function flagAgain(imap: ImapServer) {
	const [{ flags }] = imap.folder().mails;
	const looks = () => imap.commands.filter((line) => /SEARCH.*FLAGGED/i.test(line)).length;
	flags.delete('\\Flagged');
	const before = looks();
	await waitFor(() => looks() > before + 2);
	flags.add('\\Flagged');
}
