import type { ImapServerOptions } from './ImapServer';

const names = (list: string) => list.split(' ');
const marked = (attribute: string) => ({ attributes: [attribute] });

/** Options for `startImapServer` that make it behave as each provider is known to. */
export const providers = {
	gmail: {
		greeting: 'Gimap ready for requests',
		capabilities: names(
			'IMAP4rev1 SASL-IR AUTH=XOAUTH2 AUTH=PLAIN AUTH=OAUTHBEARER ID NAMESPACE IDLE UIDPLUS MOVE QUOTA SPECIAL-USE UNSELECT COMPRESS=DEFLATE X-GM-EXT-1',
		),
		loginRefusal: 'NO [AUTHENTICATIONFAILED] Invalid credentials (Failure)',
		wholeWordSearch: true,
		folders: {
			'[Gmail]': marked('\\Noselect'),
			'[Gmail]/Alle Nachrichten': marked('\\All'),
			'[Gmail]/Entwürfe': marked('\\Drafts'),
			'[Gmail]/Gesendet': marked('\\Sent'),
			'[Gmail]/Papierkorb': marked('\\Trash'),
		},
	},
	exchange: {
		greeting: 'The Microsoft Exchange IMAP4 service is ready.',
		capabilities: names(
			'IMAP4 IMAP4rev1 SASL-IR AUTH=PLAIN AUTH=XOAUTH2 ID NAMESPACE IDLE UIDPLUS MOVE LITERAL+ UNSELECT',
		),
		loginRefusal: 'NO AUTHENTICATE failed.',
		asciiSearch: true,
		failsToFind: /HEADER REFERENCES/i,
		wholeWordSearch: true,
		folders: {
			INBOX: { permanentFlags: names('\\Seen \\Answered \\Flagged \\Deleted \\Draft $MDNSent') },
			'Deleted Items': marked('\\Trash'),
			Drafts: marked('\\Drafts'),
			'Sent Items': marked('\\Sent'),
		},
	},
	yahoo: {
		capabilities: names(
			'IMAP4rev1 SASL-IR AUTH=PLAIN ID NAMESPACE UIDPLUS MOVE SPECIAL-USE XYMHIGHESTMODSEQ MESSAGELIMIT=1000 ENABLE UIDONLY UNSELECT',
		),
		partialView: 10_000,
		failsToFind: /HEADER REFERENCES/i,
		wholeWordSearch: true,
		folders: { Draft: marked('\\Drafts'), Sent: marked('\\Sent'), Trash: marked('\\Trash') },
	},
	icloud: {
		capabilities: names('IMAP4rev1 SASL-IR AUTH=PLAIN ID NAMESPACE IDLE UIDPLUS XAPPLEPUSHSERVICE'),
		wholeWordSearch: true,
		folders: { 'Deleted Messages': {}, Drafts: {}, 'Sent Messages': {} },
	},
	qq: { capabilities: names('IMAP4 IMAP4rev1 ID NAMESPACE IDLE'), ignoresSearchKeys: true },
	protonBridge: { refusesEmptyRange: true },
} satisfies Record<string, ImapServerOptions>;
