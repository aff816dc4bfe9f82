export { folderQuota } from './manageFolders';
