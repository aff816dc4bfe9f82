export { providers } from './providers';
export {
	CAPABILITIES,
	type ImapServer,
	type ImapServerOptions,
	startImapServer,
} from './ImapServer';
export { breakLinkAfter } from './breakLink';
